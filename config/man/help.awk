# Turns one command's help, already escaped for roff, into its part of the man page.

function show_verbatim(wanted) {
    if (wanted != is_verbatim) {
        print wanted ? ".nf" : ".fi"
    }
    is_verbatim = wanted
}

BEGIN { is_verbatim = 0 }
/^Usage: / { print "\\fB" substr($0, 8) "\\fR"; next }
/^$/ { show_verbatim(0); starts_paragraph = 1; next }
/^Options:$/ { part = "options"; next }
/^Examples:$/ { part = "examples"; print ".PP\nExamples:"; next }

# An option's value is in capitals or brackets, and its description is not.
part == "options" {
    if (match($0, /^ +(\\-., )?\\-\\-[^ ]+( [A-Z[][^ ]*)?/)) {
        form = substr($0, 1, RLENGTH)
        $0 = substr($0, RLENGTH + 1)
        sub(/^ +/, "", form)
        is_common = form ~ /\\-\\-(json|help)$/
        if (!is_common) {
            print ".TP\n\\fB" form "\\fR"
        }
    }
    sub(/^ +/, "")
    if (!is_common) {
        print "\\&" $0
    }
    next
}

{
    if (starts_paragraph) {
        print ".PP"
    }
    starts_paragraph = 0
    show_verbatim($0 ~ /^ /)
    print
}

END { show_verbatim(0) }
