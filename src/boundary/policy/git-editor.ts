// With no terminal, an editor that git opens would wait for ever. This is the one setting of the person's that is overridden.
import type { Variables } from "./environment.ts";

// As settings, these give way to a command's own `git -c` and `GIT_EDITOR=`. A rebase's plan goes to the same editor.
const SETTINGS = String.raw`'core.editor=true' 'sequence.editor=sh -c "$(git var GIT_EDITOR) \"\$1\"" -'`;

export function withoutGitEditor(environment: Record<string, string>): Record<string, string> {
  const { GIT_EDITOR: _editor, GIT_SEQUENCE_EDITOR: _sequenceEditor, ...rest } = environment;
  const { GIT_CONFIG_PARAMETERS: inherited }: Variables = rest;
  return { ...rest, GIT_CONFIG_PARAMETERS: inherited ? `${inherited} ${SETTINGS}` : SETTINGS };
}
