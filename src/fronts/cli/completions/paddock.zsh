#compdef paddock
# Completions for paddock. `paddock __complete` names a kind of answer, and then lists any words. What it prints is never
# evaluated.
_paddock() {
  local -a lines choices
  lines=("${(@f)$(command paddock __complete -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  # _describe reads a backslash as an escape, and wants a colon between a word and its description.
  choices=("${(@)lines[2,-1]//\\/\\\\}")
  choices=("${(@)choices/$'\t'/:}")
  compset -P 1 '--[^=]#='
  case $lines[1] in
    words) _describe paddock choices ;;
    keys) _describe key choices -S '' ;;
    files) _files ;;
    folders) _files -/ ;;
    programs) _command_names -e ;;
  esac
}

# From a folder in fpath, this file is itself the function, and runs at the first Tab.
if [[ $funcstack[1] == _paddock ]]; then
  _paddock "$@"
else
  compdef _paddock paddock
fi
