# Completions for paddock. `paddock __complete` names a kind of answer, and then lists any words. What it prints is never
# evaluated.
function __paddock_complete
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -e words[1]
    set -l current (commandline --current-token --cut-at-cursor)
    set -l lines (command paddock __complete -- $words "$current" 2>/dev/null)
    set -l kind $lines[1]
    set -e lines[1]
    # In --option=VALUE, fish completes the whole word.
    set -l option (string match --regex -- '^--[^=]+=' "$current")
    switch "$kind"
        case words keys
            string join \n -- "$option"$lines
        case files
            # A command that fish does not know takes files.
            complete --do-complete="__paddock_unknown $current"
        case folders
            complete --do-complete="__paddock_unknown $current" | string match -- '*/'
        case programs
            complete --do-complete="$current"
    end
end

complete --command paddock --no-files --arguments '(__paddock_complete)'
