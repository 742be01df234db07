#!/bin/sh
# Fills corpus/ with small valid inputs. Needs predstate on the PATH.
set -eu
cd "$(dirname "$0")"
mkdir -p corpus/pomdp corpus/pomdpx corpus/model_file corpus/pautomac corpus/csv corpus/json corpus/times

cp ../examples/models/*.pomdp corpus/pomdp/
cp ../examples/models/*.pomdpx corpus/pomdpx/
printf '4 3\n0\n2 0 1\n3 2 2 0\n1 1\n' > corpus/pautomac/small
printf 'case,event,time\n1,a,2024-03-25T10:00:00.5+01:00\n1,b,2024-03-25T09:00Z\n' > corpus/csv/iso
printf 'sep=;\r\nTitle\r\nCase;Activity;Date\r\n1;"a";01/02/24 3:04 PM\r\n1;b;5 Mar 2024\r\n' > corpus/csv/export
printf 'case,event\n1,a\n1,b\n1,a\n2,a\n2,b\n3,b\n3,b\n4,a\n' > corpus/csv/plain
printf '{"case":7,"events":["a",{"event":1.0e1}]}\n[]\n' > corpus/json/lines
printf '{"rows":[\n{"case":7,"event":"a","at":{"time":1}}]}' > corpus/json/document
printf '2024-03-25|2:30 p.m. CST\n2024-W13-1|14:30.5 +0900 JST\n' > corpus/times/zoned
printf '081109|203615\n081110|3615\n' > corpus/times/packed
printf '2024-03-25|09:00|America/New_York\n45376.5||-4\nMar 5 10:00||CET|2024\n' > corpus/times/completed
printf 'Dec 31 23:00:00\nJan  1 01:00:00\n' > corpus/times/syslog

for method in auto ctw; do
    predstate fit corpus/csv/plain --method $method -o corpus/model_file/$method.psr
done
for method in hmm tpsr; do
    predstate fit corpus/csv/plain --method $method --states 2 -o corpus/model_file/$method.psr
done
predstate convert ../examples/models/tiger.pomdp -o corpus/model_file/pomdp.psr
predstate minimize ../examples/models/tiger.pomdp -o corpus/model_file/minimal.psr
predstate plan ../examples/models/rover.pomdpx -o corpus/model_file/policy.psr
