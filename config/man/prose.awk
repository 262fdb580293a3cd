# Turns paragraphs, already escaped for roff, into a man page's. Indented ones stay as they are.
BEGIN { RS = "" }
NR > 1 { print ".PP" }
/^ / { print ".nf\n" $0 "\n.fi"; next }
{ print }
