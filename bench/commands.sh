#!/usr/bin/env bash
# The figures that need whole processes: peak memory, growth with the input, the shell's own tools,
# and several hosts. It needs Linux, GNU time, and 4 GB in the temporary folder.
#
# usage: bench/commands.sh [memory|growth|spellings|lines|window|reports|resume|forest|bitriangles|spill|hosts|c]...
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --quiet --release -p dynpipe-cli
root=$PWD
built=$(realpath "${CARGO_TARGET_DIR:-target}")/release
PATH="$built:$PATH"
export LC_ALL=C
rounds=${ROUNDS:-5}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Runs the commands in turn, and prints the median time, its CPU time and the highest peak memory of each.
race() {
  local round index began
  sync
  rm -f times.*
  for ((round = 0; round < rounds; round++)); do
    for ((index = 1; index <= $#; index++)); do
      began=$EPOCHREALTIME
      command time -f "%M %U %S" -o peak bash -c "${!index}" >/dev/null
      echo "$began $EPOCHREALTIME $(<peak)" >>"times.$index"
    done
  done
  for ((index = 1; index <= $#; index++)); do
    awk '{ print $2 - $1, $3, $4 + $5 }' "times.$index" | sort -n | awk -v name="${!index}" '
      { seconds[NR] = $1; cpu[NR] = $3; if ($2 > peak) peak = $2 }
      END {
        middle = int((NR + 1) / 2)
        printf "%8.3f s %6.2f s of CPU %7.1f MB  %s\n", seconds[middle], cpu[middle], peak * 1024 / 1e6, name
      }'
  done
}

memory() {
  for graph in kron uniform grid gnp; do
    dynpipe gen "$graph" >"$graph.txt"
    race "dynpipe "{components,triangles}" $graph.txt "{"--workers 2","--workers 1","--method sequential"}
  done
}

growth() {
  dynpipe gen uniform >uniform.txt
  dynpipe gen uniform --edges $((10 << 24)) >tenfold.txt
  race "dynpipe components "{uniform,tenfold}.txt
  rm tenfold.txt
}

spellings() {
  dynpipe gen kron >plain.txt
  awk '{ print "user_" $1, "user_" $2 }' plain.txt >names.txt
  awk '{ printf "1234567890%09d,1234567890%09d\n", $1, $2 }' plain.txt >long-ids.csv
  gzip --keep plain.txt
  race "dynpipe "{components,triangles}" "{plain.txt,names.txt,long-ids.csv,plain.txt.gz}{," --method sequential"}
}

lines() {
  for count in 500000 5000000; do
    dynpipe gen uniform --vertices $((count / 3)) --edges $count |
      awk '{ printf "user%d,%x\n", $1, $1 * 7919 % 1000003 }' >"$count"
  done
  race "dynpipe dedup "{500000,5000000} "awk '!s[\$0]++' 5000000" \
    "dynpipe sort "{500000,5000000} "sort -s 5000000"
  dynpipe dedup 5000000 | cmp - <(awk '!s[$0]++' 5000000)
  dynpipe sort 5000000 | cmp - <(sort -s 5000000)
}

window() {
  for count in 5000000 50000000; do
    for job in triangles components; do
      # Each line brings a new name, and joins it to one of the last fifty.
      awk -v count=$count 'BEGIN { for (n = 50; n < count + 50; n++) print "v" n, "v" (n - 1 - int(rand() * 50)) }' |
        command time -f "%e s, %M KiB: $job of $count updates" dynpipe watch $job --window 100000 --every 1000000 >/dev/null
    done
  done
}

reports() {
  dynpipe gen kron --scale 17 >kron.txt
  dynpipe gen grid --width 1250 >grid.txt
  for ids in 50000 200000; do
    dynpipe gen uniform --vertices $ids --edges 2000000 >"uniform-$ids.txt"
  done
  for graph in kron grid uniform-50000 uniform-200000; do
    race "dynpipe watch components $graph.txt --window 100000"{," --every 1"}
  done
}

resume() {
  for count in 4000000 40000000; do
    dynpipe gen uniform --edges $count >"$count"
    local job="dynpipe watch triangles $count --window 100000 --state state"
    race "rm -rf state; $job" "$job"
  done
}

forest() {
  dynpipe gen uniform | awk '{ print $0, int(rand() * 1e6) }' >weighted.txt
  race "dynpipe forest weighted.txt --method "{pipe,sequential}
  for count in 500000 5000000; do
    dynpipe gen uniform --vertices $((count / 8)) --edges $count | awk '{
      print $0, NR >"rising.txt"; print $0, -NR >"falling.txt"; print $0, 1 >"equal.txt"
      print NR, NR + 1, NR >"path.txt"
    }'
    echo "$count edges"
    race "dynpipe forest --columns 1,2 "{rising,falling,equal,path}.txt
  done
  for count in 50000 500000; do
    for shape in rising falling equal path; do
      head -$count $shape.txt >"$shape-$count.txt"
    done
    race "dynpipe watch forest --columns 1,2 --every 1 --window $((count / 2)) "{rising,falling,equal,path}"-$count.txt"
  done
}

bitriangles() {
  dynpipe gen kron --scale 14 >kron.txt
  race "dynpipe bitriangles kron.txt --method "{pipe,sequential}
  for leaves in 100000 1000000; do
    # Three hubs on each side.
    seq 3 $leaves | awk '{ for (hub = 0; hub < 3; hub++) print hub, $1 "\n" $1, hub }' >"hubs-$leaves.txt"
  done
  race "dynpipe bitriangles hubs-"{100000,1000000}.txt
}

# Each job with all the memory that it wants, and then with a quarter of that.
spill() {
  local job quarter peers
  for graph in kron uniform grid social; do
    dynpipe gen "$graph" >"$graph.txt"
  done
  many_lines >lines.txt
  for job in "triangles "{kron,uniform,grid,social}.txt {dedup,sort}" lines.txt"; do
    command time -f %M -o peak bash -c "dynpipe $job" >/dev/null
    quarter=$(($(<peak) / 4096))M
    case $job in
    dedup*) peers=("sort -u -S $quarter lines.txt") ;;
    sort*) peers=("sort -s -S $quarter lines.txt") ;;
    *) peers=() ;;
    esac
    race "dynpipe $job"{," --host-memory $quarter"} "${peers[@]}"
  done
}

many_lines() {
  dynpipe gen uniform --vertices 10000000 --edges 15000000 | awk '{ printf "user%d,%x\n", $1, $1 * 7919 % 1000003 }'
}

# Prints a command that runs a job on so many hosts. Two are given a core each.
on_hosts() {
  local count=$1 job=$2 pin=
  ((count == 2)) && pin="taskset -c \$i "
  seq -f 127.0.0.1:%g 27100 $((27099 + count)) >"hosts-$count"
  echo "for i in {0..$((count - 1))}; do ${pin}dynpipe $job --hosts hosts-$count --host-index \$i & done; wait"
}

hosts() {
  local job
  dynpipe gen kron >kron.txt
  dynpipe gen uniform >uniform.txt
  awk '{ print $0, int(rand() * 1e6) }' uniform.txt >weighted.txt
  many_lines >lines.txt
  for job in {components,triangles}" "{kron,uniform}.txt "forest weighted.txt" "dedup lines.txt"; do
    race "taskset -c 0 dynpipe $job" "$(on_hosts 2 "$job")"
  done
  for job in "triangles "{kron,uniform}.txt; do
    race "dynpipe $job" "$(on_hosts 4 "$job")" "$(on_hosts 16 "$job")"
    bash -c "$(on_hosts 4 "$job --stats")" 2>&1 | grep "bytes sent"
  done
}

c() {
  cargo build --quiet --release --manifest-path "$root/Cargo.toml" -p dynpipe-ffi -p dynpipe \
    --lib --example sieve --example sums
  local source program round
  for source in examples/sieve bench/sums; do
    program=${source#*/}
    cc -O2 "$root/ffi/$source.c" -I"$root/ffi/include" "$built/libdynpipe.a" -lm -pthread -o "$program-c"
    cp "$built/examples/$program" "$program-rust"
  done
  race "./sieve-"{rust,c}" 20000000"
  # These print their own time, which leaves out making the input, and then their answer.
  for ((round = 0; round < rounds; round++)); do
    for program in sums-{rust,c}; do
      "./$program" >>"$program.out"
    done
  done
  cmp <(cut -d' ' -f2 sums-rust.out) <(cut -d' ' -f2 sums-c.out)
  for program in sums-{rust,c}; do
    sort -n "$program.out" | awk -v name="./$program" '
      { seconds[NR] = $1 } END { printf "%8.3f s %26s  %s\n", seconds[int((NR + 1) / 2)], "", name }'
  done
}

(($#)) || set -- memory growth lines window reports spill hosts
for part; do
  echo "== $part"
  [[ $part != race && $(type -t "$part") == function ]] || { echo "there is no part named $part" >&2 && exit 2; }
  "$part"
done
