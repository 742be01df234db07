#!/usr/bin/env bash
# Saves a model of every kind with a released program, and records its answers:
#   freeze.sh PROGRAM FOLDER
# The data is made from examples/ once, and kept, since the examples change. Put pomdp.psr in the
# folder first.
set -euo pipefail
predstate=$(realpath "$1")
cd "$(dirname "$0")"
examples=$(realpath ../../../../examples)
mkdir -p "$2" && cd "$2"

cases() { awk -F, -v from="$1" -v to="$2" 'NR == 1 || (substr($1, 2) + 0 >= from && substr($1, 2) + 0 <= to)' "$examples/tickets.csv" | cut -d, -f1,2; }
cases 1 120 > train.csv
{ cases 121 124; printf 'odd,%s\n' Triage 'Open by web' '' Close Close Unheard; } > test.csv
awk -F, 'NR == FNR { if ($2 == "Reject") no[$1]; next } { print $0 "," (FNR == 1 ? "outcome" : $1 in no ? "rejected" : "solved") }' train.csv train.csv > labelled.csv
tr 'A-Z\n' 'a-z ' < "$examples/tickets.py" | tr -cd 'a-z0-9 (),.=:' | tr -s ' ' > text.txt
head -c 1000 text.txt | tail -c 90 > more-text.txt
"$predstate" sample "$examples/models/tiger.pomdp" -n 40 --length 12 -o episodes.csv
"$predstate" sample "$examples/models/tiger.pomdp" -n 2 --length 6 --seed 1 -o more-episodes.csv
head -n 201 "$examples/survey.csv" > survey.csv
sed -n '1p; 202,231p' "$examples/survey.csv" > more-survey.csv

ask() { echo "\$ $*"; "$predstate" "$@"; }
sequences() { # MODEL DATA FLAGS...
  ask score "$@" --per event
  ask predict "$@" --top 2
}
{
  for method in auto ctw hmm suffix-history tpsr sharpen psr; do
    "$predstate" fit train.csv --method $method --effort quick --states 6 -o $method.psr >&2
    sequences $method.psr test.csv
    ask anomalies $method.psr test.csv --all
    ask query $method.psr test.csv --next '*' '(end)'
  done
  "$predstate" fit train.csv --method hmm --emit transitions --states 4 -o on-transitions.psr >&2
  sequences on-transitions.psr test.csv
  for method in auto ctw hmm tpsr; do
    "$predstate" fit episodes.csv --method $method --effort quick --states 2 -o actions-$method.psr >&2
    sequences actions-$method.psr more-episodes.csv
  done
  "$predstate" fit episodes.csv --method hmm --states 2 --ends -o actions-ends.psr >&2
  ask predict actions-ends.psr more-episodes.csv --all
  "$predstate" fit text.txt --validation more-text.txt --format chars --effort quick --states 4 -o stream.psr >&2
  sequences stream.psr more-text.txt --format chars
  for method in hmm ctw; do
    "$predstate" fit labelled.csv --label outcome --method $method --effort quick --states 2 -o labels-$method.psr >&2
    ask predict labels-$method.psr test.csv --open --all
  done
  "$predstate" minimize "$examples/models/tiger.pomdp" -o minimized.psr >&2
  sequences minimized.psr more-episodes.csv
  # Only the libraries save a POMDP as it is: `predstate.load("tiger.pomdp").save("pomdp.psr")`.
  sequences pomdp.psr more-episodes.csv
  for method in auto nbe lidd spectral; do
    "$predstate" table fit survey.csv --method $method --effort quick --states 3 -o table-$method.psr >&2
    ask table score table-$method.psr more-survey.csv --per row
    ask table impute table-$method.psr more-survey.csv
    ask table query table-$method.psr --of commute,car --given area=city
  done
} > answers.txt
