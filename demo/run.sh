#!/usr/bin/env bash
# Hide and recover a message, then measure how well a detector finds two kinds of embedding.
set -euo pipefail

photos=$(python -c "import skimage.data; print(skimage.data.data_dir)")
mkdir -p "$1"
cd "$1"

show() {
    printf '\n$ %s\n' "$1"
    eval "$1"
}

cp "$photos/astronaut.png" cover.png
echo "Meet at the old bridge at nine." > note.txt
echo "correct horse battery staple" > key
show "steg-embed --message note.txt --key-file key --report report.json cover.png > stego.png"
show "cat report.json"
show "steg-extract --key-file key stego.png | tee recovered.txt"
cmp note.txt recovered.txt

# Tiles keep their photograph as their source, so no photograph is in both halves of the split.
mkdir -p photos
for name in astronaut brick camera cell chelsea clock_motion coffee coins grass gravel ihc moon \
    motorcycle_left page text; do
    cp "$photos/$name.png" photos/
done
show "steg-prepare --grey --tiles 96 photos/ > covers.tar"
for method in lsbm hill; do
    show "steg-embed -m $method --rate 1 --pairs covers.tar | steg-features -m spam > $method.tar"
    show "steg-train --subset train $method.tar > $method.model"
    show "steg-detect --model $method.model --subset test $method.tar | steg-score > $method.json"
    python -c "import json, sys
result = json.load(sys.stdin)
print('P_E = {pe:.3f}, 95% interval {pe_ci[0]:.3f} to {pe_ci[1]:.3f}, on {covers} pairs'.format(**result))
" < $method.json
done
printf '\nP_E is 0.5 for guessing. With so few photographs the figures are rough. Files are in %s.\n' "$1"
