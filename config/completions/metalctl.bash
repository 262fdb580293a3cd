# Completion of metalctl for bash 3.2 and later.
# Everything comes from the program's own help, which starts no daemon.
# shellcheck shell=bash

_metalctl_commands() {
    sed -n '/^Commands:/,/^$/s/^  \([^ ]*\).*/\1/p'
}

_metalctl_options() {
    sed -n '/^Options:/,/^$/s/^  .\{4\}\(--[^ ]*\).*/\1/p'
}

# Of a usage such as "service install|uninstall|print".
_metalctl_actions() {
    sed -n '1s/^Usage: metalctl [^ ]* \([a-z|]*\) .*/\1/p' | tr '|' ' '
}

# Of an option that is described by a list, such as "safe (the default) or fast".
_metalctl_choices() {
    awk -v flag="$1" '$1 == flag && $2 ~ /^[A-Z]/ { $1 = $2 = ""; print }' |
        sed -E -e 's/ \([^)]*\)|, [a-z]+:N|^ *(such as )?//g' \
            -e '/^([a-z0-9]+, )*[a-z0-9]+ or [a-z0-9]+$/!d' -e 's/,| or / /g'
}

_metalctl() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3 command=${COMP_WORDS[1]} help words word
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        words="$("$program" --help 2>/dev/null | _metalctl_commands) --help --version"
    else
        help=$("$program" "$command" --help 2>/dev/null)
        case $previous:$current in
        *:-*) words=$(_metalctl_options <<<"$help") ;;
        --*) words=$(_metalctl_choices "$previous" <<<"$help") ;;
        "$command":*) words=$(_metalctl_actions <<<"$help") ;;
        esac
    fi
    COMPREPLY=()
    for word in $words; do
        if [[ $word == "$current"* && ($word != -* || $current == -*) ]]; then
            COMPREPLY+=("$word")
        fi
    done
}

# With nothing to offer, bash completes a file's name, also after NAME= and raw:.
complete -o default -F _metalctl metalctl
