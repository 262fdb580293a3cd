#!/bin/sh
# Prints C source that defines embedded.h's variables.
# Usage: embed.sh BUILD_ID FILE...
set -eu

echo '#include "daemon/support/embedded.h"'
echo "const char build_id[] = \"$1\";"
shift

index=0
for file in "$@"; do
    echo "static const unsigned char file_${index}[] = {"
    od -A n -v -t x1 "$file" | sed 's/[0-9a-f][0-9a-f]/0x&,/g'
    echo "0};"
    index=$((index + 1))
done

echo 'const EmbeddedFile embedded_files[] = {'
index=0
for file in "$@"; do
    echo "{\"${file##*/}\", {(const char *)file_$index, sizeof file_$index - 1}},"
    index=$((index + 1))
done
echo '{0}};'
