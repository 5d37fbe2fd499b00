// The review: what the session changed, by file, and the project's steps. A step's address shows its files alone.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { clip, count, visible } from "../../../../../base/text.ts";
import type { Answer } from "../../../../../protocol/queries.ts";
import { addressOf } from "../router.ts";
import { Button } from "../ui/button.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { Link } from "../ui/link.tsx";
import { List, Row, Section } from "../ui/list.tsx";
import { Loaded, useQuery } from "../ui/query.tsx";
import { Badge, Counts, Diff, Notes, Time } from "../ui/text.tsx";
import type { SessionProps } from "./context.ts";
import { type Undoing, useUndo } from "./undo.tsx";

type ChangedFile = Answer<"get_changes">["files"][number];
type Step = Answer<"get_steps">["steps"][number];

// On a phone the steps come below the files.
const FIRST_FILES = 12;

interface ReviewProps {
  session: string;
  step: number | undefined;
  version: number;
  undo: Undoing["begin"];
}

/** The session has put U+FFFD for bytes that are not UTF-8, so the path names no file, and may stand for several. */
const isMangled = (path: string): boolean => path.includes("\ufffd");

function UndoFile({ step, undo, path, undoneBy }: ReviewProps & { path: string; undoneBy?: number }): VNode | null {
  if (undoneBy !== undefined) {
    return (
      <div class="row">
        <div class="yellow">
          {step === undefined ? "Its newest change was undone" : "Undone"} by #{undoneBy}.
        </div>
        {undo && !isMangled(path) && (
          <Button onPress={() => undo({ type: "undo_part", only: undoneBy, paths: [path] })}>Redo</Button>
        )}
      </div>
    );
  }
  if (!undo) return null;
  if (isMangled(path))
    return <p class="detail">A file whose name is not UTF-8 cannot be undone alone. Undoing the step restores it.</p>;
  return (
    <Button onPress={() => undo({ type: "undo_part", only: step, paths: [path] })}>
      {step === undefined ? "Undo its newest change" : "Undo this file"}
    </Button>
  );
}

/** `twin` counts the earlier files that show the same path. */
function FileLines({ twin, ...props }: ReviewProps & { path: string; twin: number }): VNode {
  const { session, step, version, path } = props;
  const loading = useQuery(session, { type: "get_changes", step, path }, version);
  function linesOf({ files }: Answer<"get_changes">): VNode {
    const { lines = [], line_count = 0 } = files.filter((file) => file.path === path)[twin] ?? {};
    const more = line_count - lines.length;
    return (
      <Diff lines={more > 0 ? [...lines, `\\ ${count(more, "more line")}; \`paddock diff\` prints all`] : lines} />
    );
  }
  return (
    <>
      <Loaded from={loading}>{linesOf}</Loaded>
      {(loading.value ?? loading.failure) && <UndoFile {...props} undoneBy={loading.value?.undone_by} />}
    </>
  );
}

function FileRow({ file, twin, ...review }: ReviewProps & { file: ChangedFile; twin: number }): VNode {
  const { path, name, action, notes, line_count, is_flagged } = file;
  const summary = (
    <>
      {is_flagged && <Badge tone="red">check this</Badge>}
      <code>{visible(name)}</code> <span class="dim">{visible([action, ...notes].filter(Boolean).join(", "))}</span>{" "}
      {line_count > 0 && <Counts {...file} />}
    </>
  );
  if (path === undefined) return <li class="row">{summary}</li>;
  return (
    <li>
      <Disclosure summary={summary}>
        <FileLines {...review} path={path} twin={twin} />
      </Disclosure>
    </li>
  );
}

function FileList({ files, ...review }: ReviewProps & { files: ChangedFile[] }): VNode {
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? files : files.filter(({ is_flagged }, index) => index < FIRST_FILES || is_flagged);
  return (
    <>
      <List empty="No file has changed.">
        {shown.map((file) => {
          const twin = files.filter(({ path }) => path === file.path).indexOf(file);
          return <FileRow key={`${twin} ${file.path}`} file={file} twin={twin} {...review} />;
        })}
      </List>
      {shown.length < files.length && (
        <Button isHarmless onPress={() => setShowsAll(true)}>
          Show {count(files.length - shown.length, "more file")}
        </Button>
      )}
    </>
  );
}

function Files(review: ReviewProps): VNode {
  const { session, step, version, undo } = review;
  const loading = useQuery(session, { type: "get_changes", step }, version);
  return (
    <Section title={step === undefined ? "Changed in this session" : `Step ${step}`}>
      {step !== undefined && (
        <div class="row">
          <div>
            <Link to={addressOf("sessions", session, "changes")}>All changes</Link>
          </div>
          {undo && <Button onPress={() => undo({ type: "undo_part", only: step })}>Undo this step</Button>}
        </div>
      )}
      <Loaded from={loading}>
        {({ files, is_cut, notes }) => (
          <>
            <Notes lines={is_cut ? [...notes, "More paths changed. `paddock diff --stat` lists all."] : notes} />
            <FileList files={files} {...review} />
          </>
        )}
      </Loaded>
    </Section>
  );
}

function StepRow({ row, session, step, undo }: ReviewProps & { row: Step }): VNode {
  const { number, time, client, label, files, marks } = row;
  const title = (
    <Link to={addressOf("sessions", session, "changes", number)} isCurrent={number === step}>
      #{number} {visible(clip(label, 100))}
    </Link>
  );
  const detail = (
    <>
      <Time iso={time} /> · {visible([client, files].filter(Boolean).join(" · "))}{" "}
      {marks.map((mark) => (
        <Badge tone="yellow">{mark}</Badge>
      ))}
    </>
  );
  return (
    <Row title={title} detail={detail}>
      {undo && (
        <Button label={`Undo step ${number}`} onPress={() => undo({ type: "undo_part", only: number })}>
          Undo
        </Button>
      )}
    </Row>
  );
}

/** The steps below `before`, and on request the page after them. */
function Steps({ before, ...review }: ReviewProps & { before?: number }): VNode {
  const loading = useQuery(review.session, { type: "get_steps", before }, review.version);
  const [showsOlder, setShowsOlder] = useState(false);
  return (
    <Loaded from={loading}>
      {({ steps, older, notes }) => (
        <>
          <Notes lines={notes} />
          <List empty="There are no steps. A step is a call that changed files.">
            {steps.map((row) => (
              <StepRow key={row.number} row={row} {...review} />
            ))}
          </List>
          {older > 0 && showsOlder && <Steps {...review} before={steps.at(-1)?.number} />}
          {older > 0 && !showsOlder && (
            <Button isHarmless onPress={() => setShowsOlder(true)}>
              Show older steps ({older})
            </Button>
          )}
        </>
      )}
    </Loaded>
  );
}

export function Changes({ step, ...props }: SessionProps & { step: number | undefined }): VNode {
  const { begin, dialog } = useUndo(props);
  const review = { session: props.session.id, step, version: props.feed.versions.files, undo: begin };
  return (
    <div class="columns">
      <Files key={step} {...review} />
      <Section title="Steps">
        <Steps {...review} />
      </Section>
      {dialog}
    </div>
  );
}
