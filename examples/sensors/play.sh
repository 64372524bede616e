#!/bin/sh
# Plays the story of README.md in a new folder. Usage: play.sh FOLDER
set -eu

here=$(cd "$(dirname "$0")" && pwd)
program=$(realpath "${SILT:-$here/../../build/silt}")
mkdir "${1:?give a folder that does not exist yet}"
cd "$1"
mkdir landing
export SILT_WAREHOUSE=warehouse

silt() { "$program" "$@"; }
value() { silt --format csv -c "$1" | tail -n 1; }
say() { printf '\n== %s\n' "$1"; }

# deliver NAME FIRST END
deliver() { silt -f "$here/events.sql" --param first="$2" --param end="$3" -o "landing/$1.jsonl"; }

# await READINGS: until gold has that many. It gives up if the pipeline has ended.
await() {
    until [ "$(value 'SELECT sum(readings) FROM gold' 2>/dev/null)" = "$1" ]; do
        kill -0 "$runner"
        sleep 0.05
    done
    silt -c 'SELECT * FROM gold ORDER BY hour, sensor'
}

"$program" run "$here/pipeline.sql" --interval 50ms &
runner=$!
trap 'kill "$runner"; wait "$runner"' EXIT

say 'A gateway delivers 1,000 events. Ten are implausible.'
deliver first 0 1000
await 990
good=$(value 'SELECT max(version) FROM (DESCRIBE HISTORY silver)')

say 'It restarts, and sends its last 200 events again with 500 new ones.'
deliver second 800 1500
await 1683

say "Comparing silver with its version $good shows the duplicates."
silt --param good="$good" -f "$here/duplicates.sql" \
    -c 'SELECT file, count(*) AS duplicates FROM duplicates GROUP BY file'

say 'A MERGE deletes them while the pipeline runs, and gold corrects itself.'
silt --param good="$good" -f "$here/duplicates.sql" -f "$here/repair.sql"
await 1485

say 'More events arrive, at the same process.'
deliver third 1500 1800
await 1782

say 'Gold was computed in full only once.'
silt -c 'SELECT version, operationParameters.method FROM (DESCRIBE HISTORY gold) ORDER BY version' \
    -c 'SHOW STREAMS'
