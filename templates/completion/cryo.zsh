#compdef PROGRAMS
# Completion for cryo in zsh. In ~/.zshrc, after compinit:  eval "$(cryo completion zsh)"
_cryo() {
  local -a found
  found=(${(f)"$(cryo __complete -- "${(@Q)words[1,CURRENT]}" 2>/dev/null)"})
  case $found[1] in
    :files) compset -P '--*='; _files ;;
    :folders) compset -P '--*='; _files -/ ;;
    *) found=("${(@)found/$'\t'/:}"); _describe cryo found ;;
  esac
}
# As a file named _cryo in $fpath, this is the body of the function.
if [[ $funcstack[1] == _cryo ]]; then _cryo "$@"; else compdef _cryo PROGRAMS; fi
