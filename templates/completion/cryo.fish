# Completion for cryo in fish. In ~/.config/fish/config.fish:  cryo completion fish | source
function __cryo_complete
    set -l current (commandline -ct)
    set -l found (cryo __complete -- (commandline -opc) "$current" 2>/dev/null)
    switch "$found[1]"
        case :files
            __fish_complete_path "$current"
        case :folders
            __fish_complete_directories "$current"
        case '*'
            string join \n -- $found
    end
end
for program in PROGRAMS
    complete -c $program -f -a '(__cryo_complete)'
end
