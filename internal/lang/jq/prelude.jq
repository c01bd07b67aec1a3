# The built-in functions that are written in jq. Each is put in place of a call to it, so none may call
# itself, except through a definition within it. Names that begin with _ are in library.go or package builtin.

def select(wanted): if wanted then . else empty end;
def map(change): [.[] | change];
def map_values(change): .[] |= change;
def with_entries(change): [to_entries[] | change] | from_entries;
def add(parts): [parts] | add;
def del(unwanted): delpaths([path(unwanted)]);
def in(container): . as $key | container | has($key);
def inside($whole): . as $part | $whole | contains($part);

def nulls: select(type == "null");
def values: select(type != "null");
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: select(type | . == "array" or . == "object");
def scalars: select(type | . != "array" and . != "object");
def finites: select(isfinite);
def normals: select(isnormal);

def any(source; wanted): _any(source | wanted);
def any(wanted): _any(.[] | wanted);
def any: _any(.[]);
def all(source; wanted): _any(source | wanted | not) | not;
def all(wanted): all(.[]; wanted);
def all: all(.[]; .);
def isempty(source): _any(source | true) | not;
def IN(choices): _any(choices == .);
def IN(source; choices): _any(source == choices);

def first: .[0];
def last: .[-1];
def nth($place): .[$place];
def _negative($name; $what): error("\($name) doesn't support negative \($what)");
def nth($place; source): if $place < 0 then _negative("nth"; "index") else first(skip($place; source)) end;
def limit($count; source): if $count < 0 then _negative("limit"; "count") else select($count != 0) | _limit($count; source) end;
def skip($count; source): if $count < 0 then _negative("skip"; "count") else _skip($count; source) end;

def range(to): range(0; to; 1);
def range(from; to): range(from; to; 1);
def repeat(source): def forever: source, forever; forever;
def while(wanted; next): def turn: select(wanted) | ., (next | turn); turn;
def until(done; next): def turn: if done | not then next | turn end; turn;
def recurse(children): def visit: ., (children | visit); visit;
def recurse(children; wanted): recurse(children | select(wanted));
def walk(change): def visit: if type == "object" then .[] |= visit elif type == "array" then [.[] | visit] end | change; visit;

def sort_by(key): _opened | _sort_by(map([key]));
def group_by(key): _opened | _group_by(map([key]));
def unique_by(key): _opened | _unique_by(map([key]));
def min_by(key): _opened | _min_by(map([key]));
def max_by(key): _opened | _max_by(map([key]));

def INDEX(rows; id): [rows | {key: (id | tostring), value: .}] | from_entries;
def INDEX(id): INDEX(.[]; id);
def JOIN($table; rows; id): rows | [., $table[id]];
def JOIN($table; rows; id; joined): JOIN($table; rows; id) | joined;
def JOIN($table; id): [JOIN($table; .[]; id)];
def combinations:
  def after($chosen): if length == 0 then $chosen else .[0][] as $choice | .[1:] | after($chosen + [$choice]) end;
  after([]);
def combinations(count): [limit(count; repeat(.))] | combinations;

def paths(wanted): path(.. | select(wanted)) | select(length > 0);
def paths: paths(true);
def pick(wanted): . as $whole | reduce path(wanted) as $path (null; setpath($path; $whole | getpath($path)));
def tostream:
  def events($path):
    if . < [] or length == 0 then [$path, .]
    else keys as $keys | ($keys[] as $key | .[$key] | events($path + [$key])), [$path + $keys[-1:]] end;
  events([]);
def fromstream(events):
  foreach events as $event ([null, false];
    (if .[1] then null else .[0] end) as $partial | $event as [$path, $leaf] |
    if ($event | length) == 2 then [($partial | setpath($path; $leaf)), ($path | length) == 0]
    else [$partial, ($path | length) == 1] end;
    select(.[1])[0]);
def truncate_stream(events): . as $levels | null | events | select((.[0] | length) > $levels) | .[0] |= .[$levels:];

# A pattern alone may be an array of the pattern and its flags.
def _source: if type == "array" then .[0] end;
def _flags: if type == "array" then .[1] else null end;
def _each_match($flags): if $flags | _is_global then .[] else _only end;
def test($pattern; $flags): _test($pattern; $flags);
def test($pattern): test($pattern | _source; $pattern | _flags);
def match($pattern; $flags): _match($pattern; $flags) | _each_match($flags);
def match($pattern): match($pattern | _source; $pattern | _flags);
def capture($pattern; $flags): _capture($pattern; $flags) | _each_match($flags);
def capture($pattern): capture($pattern | _source; $pattern | _flags);
def scan($pattern; $flags): _scan($pattern; $flags + "g")[];
def scan($pattern): scan($pattern; null);
def split($pattern; $flags): _cut($pattern; $flags + "g")[0];
def splits(pattern; flags): split(pattern; flags)[];
def splits(pattern): splits(pattern; null);
def sub($pattern; replacement; $flags):
  _cut($pattern; $flags) as $cut | _splice($cut[0]; [$cut[1][] | [replacement]]) | _as_many_as(replacement);
def sub(pattern; replacement): sub(pattern; replacement; null);
def gsub(pattern; replacement; flags): sub(pattern; replacement; flags + "g");
def gsub(pattern; replacement): sub(pattern; replacement; "g");

def todate: strftime("%Y-%m-%dT%H:%M:%SZ");
def todateiso8601: todate;
def fromdateiso8601: fromdate;
def strflocaltime(format): strftime(format);
def localtime: gmtime;
def nearbyint: rint;
