# Completions for paddock, in bash 4 or later. `paddock __complete` names a kind of answer, and then lists any words.
# What it prints is never evaluated.
_paddock() {
  # Bash also breaks words at = and :, so pieces with no space between them are joined again.
  local rest=${COMP_LINE:0:COMP_POINT} piece blanks
  local -a words=("")
  for piece in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    blanks=${rest%%[![:space:]]*}
    [[ -z $blanks ]] || words+=("")
    words[${#words[@]} - 1]+=${rest:${#blanks}:${#piece}}
    rest=${rest:${#blanks}+${#piece}}
  done

  local -a lines
  mapfile -t lines < <(command paddock __complete -- "${words[@]:1}" 2>/dev/null)
  COMPREPLY=("${lines[@]:1}")
  COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
  case ${lines[0]-} in
    keys) compopt -o nospace ;;
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    programs)
      compopt -o filenames
      mapfile -t COMPREPLY < <(compgen -c -- "$2")
      ;;
  esac
}

complete -F _paddock paddock
