# shellcheck shell=bash
# Completes dicemill's commands, flags and values. It knows none of them: it reads the program's help.

# Prints the choices in a text such as "cpu|opencl" or "worker, submit or watch", if that is all it is.
_dicemill_choices() {
  local list='^[a-z]+((, | or |\|)[a-z]+)+$'
  [[ $1 =~ $list ]] && sed -E 's/, | or |\|/ /g' <<<"$1"
}

_dicemill_offer() { mapfile -t COMPREPLY < <(compgen "$@"); }

# usage: _dicemill_value WORD VALUE TEXT, where the help says "--flag VALUE  TEXT"
_dicemill_value() {
  local choices
  if choices=$(_dicemill_choices "$2" || _dicemill_choices "$3"); then
    _dicemill_offer -W "$choices" -- "$1"
  elif [[ $2 == *@FILE ]]; then
    _dicemill_offer -f -P @ -- "${1#@}"
    if ((${#COMPREPLY[@]} == 1)) && [[ -d ${COMPREPLY[0]#@} ]]; then
      COMPREPLY[0]+=/
      compopt -o nospace
    fi
    compopt -o filenames
  elif [[ $2 == DIR ]]; then
    compopt -o dirnames
  elif [[ $2 == *FILE* || $2 == PATH ]]; then
    compopt -o default
  fi
}

_dicemill() {
  # shellcheck disable=SC2034 # _init_completion sets them all
  local cur prev words cword split
  _init_completion -s -n : || return
  local program=${1/#\~/$HOME} help value text choices

  if ((cword == 1)) || [[ ${words[1]} == help ]]; then
    choices=$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
    _dicemill_offer -W "$choices --help --version" -- "$cur"
    return
  fi
  if [[ " ${words[*]:0:cword} " == *" -- "* ]]; then
    compopt -o default
    return
  fi

  help=$("$program" "${words[1]}" --help 2>/dev/null) || return
  IFS=$'\t' read -r value text < <(sed -nE '/^  --[^ ]+ [^ ]/ s/^  (\S+) (\S+) */\1\t\2\t/p' <<<"$help" |
    while IFS=$'\t' read -r flag rest; do [[ $flag == "$prev" ]] && echo "$rest"; done)
  if [[ -n $value ]]; then
    _dicemill_value "$cur" "$value" "$text"
  elif [[ $cur == -* || $help != *Positionals:* ]]; then
    _dicemill_offer -W "--help $(awk '/^  --/ { print $1 }' <<<"$help")" -- "$cur"
  elif choices=$(_dicemill_choices "$(sed -n '/^Positionals:/ { n; s/.*  //p }' <<<"$help")"); then
    _dicemill_offer -W "$choices" -- "$cur"
  else
    compopt -o default
  fi
}

complete -F _dicemill dicemill
