// `paddock log`: a session's audit log, live or ended.
import { visibleJson } from "../../base/text.ts";
import { findLocations } from "../../os/locations.ts";
import { findArchive } from "../../session/archive.ts";
import { readAudit } from "../../session/audit.ts";
import { plainText } from "../screen/lines.ts";
import { renderQuestion } from "../screen/render/question.ts";
import { wantsColour } from "../screen/style.ts";
import { Transcript } from "../screen/transcript.ts";
import { print } from "./print.ts";

export function log(id: string | undefined, { json }: { json?: boolean }): Promise<number> {
  const locations = findLocations();
  const { folder } = findArchive(locations, id, process.cwd());
  const transcript = new Transcript(locations.home, true);
  function* lines(): Generator<string> {
    for (const event of readAudit(folder)) {
      if (event.type === "approval_requested") transcript.changeSubject(event.approval_id);
      yield json
        ? `${visibleJson(event)}\n`
        : plainText(
            event.type === "approval_requested" ? renderQuestion(event) : transcript.add(event),
            wantsColour(process.stdout),
          );
    }
  }
  return print(lines());
}
