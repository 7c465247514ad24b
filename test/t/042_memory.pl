# Memory stays flat over many rows and over many calls.  ETL_ROWS and ETL_CALLS
# set the sizes, and ETL_CASES is a pattern that picks cases by name.

use strict;
use warnings FATAL => 'all';

use Etl::Test qw(start_node);
use List::Util qw(max);
use PostgreSQL::Test::Utils;
use Test::More;

my $rows = $ENV{ETL_ROWS} // 200_000;
my $calls = $ENV{ETL_CALLS} // 2000;
my $cases = $ENV{ETL_CASES} // '.';

# Less than a leak of the smallest chunk for each row, or of a few for each call.
my $SLACK = 400_000;

# Where the probes fall in different phases, each with buffers of its own.
my $PHASE_SLACK = 2_000_000;

my $node = start_node('main', 'work_mem = 256kB', 'jit = off');

# Immutable and parallel safe in name only, so that calling it changes no path.
$node->safe_psql(
	'postgres',
	q{CREATE FUNCTION probe(bigint) RETURNS boolean IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql AS $$
	  BEGIN
	      RAISE NOTICE 'bytes %', (SELECT sum(used_bytes) FROM pg_backend_memory_contexts);
	      RETURN true;
	  END $$;
	  CREATE TABLE small AS SELECT i AS a, 'k' || i % 2 AS b FROM generate_series(1, 4) i;
	  CREATE TABLE keyed (a int PRIMARY KEY, b text);}
);

# The script probes once to warm up, then early and late.  What it prints must match $path.
sub is_flat
{
	my ($name, $sql, $slack, $path) = @_;

	return if $name !~ /$cases/;
	my ($status, $output, $notices) = $node->psql('postgres', $sql);
	my @bytes = $notices =~ /bytes (\d+)/g;

	die "$name: $notices" if $status != 0 || @bytes < 3;
	like($output, $path, "the path is taken: $name") if $path;
	note "$name: $bytes[1] bytes early, $bytes[-1] late";
	return cmp_ok($bytes[-1] - $bytes[1], '<', max($SLACK, $slack // 0), "memory is flat: $name");
}

my $probe = "a NOT IN (1, $rows * 2 / 5 + 1, $rows - 1) OR probe(a)";
my $series = "SELECT a, 'v' || a AS b FROM (SELECT generate_series(1, $rows) AS a) s";
my $source = "etl.step_source(\$\$$series\$\$)";
my $columns = "a int CHECK ($probe), b text";
my $table = "CREATE UNLOGGED TABLE t ($columns)";
my $keyed = "CREATE UNLOGGED TABLE t ($columns, PRIMARY KEY (a))";
my $view = "$keyed; ALTER TABLE t RENAME TO base; CREATE VIEW t AS TABLE base";
my $output = "etl.step_output('t')";
my $repeats = "etl.step_derive('a - (a % 20 = 0)::int * 2 AS a'), $output";

for my $case (
	[ 'bulk insert', $table, $output ],
	[
		'partitions and defaults',
		"CREATE TABLE t ($columns, c text DEFAULT gen_random_uuid(), d text GENERATED ALWAYS AS (b || b) STORED)
		 PARTITION BY HASH (a);"
		  . join(
			'', map { "CREATE UNLOGGED TABLE t$_ PARTITION OF t FOR VALUES WITH (MODULUS 3, REMAINDER $_);" } 0 .. 2
		  ),
		"etl.step_output('t', batch_size => 1000)"
	],
	[ 'real INSERT', "$table; CREATE RULE r AS ON DELETE TO t DO ALSO NOTHING", $output ],
	[ 'upsert', $keyed, "etl.step_output('t', 'upsert')" ],
	[
		'unpivot and split',
		$table,
		"etl.step_unpivot('b', names_to => NULL, values_to => 'b'), etl.step_split(ARRAY[etl.route('b <> ''''', 't')])"
	],
	[ 'rejected expressions', $table, "etl.step_filter('1 / (a % 10) >= 0'), $output", 'bad' ],
	[ 'rejected keys', $keyed, $repeats, 'bad' ],
	[ 'rejects through a view', $view, $repeats, 'bad' ],
  )
{
	my ($name, $setup, $steps, $rejects) = @$case;

	# The server lists every subtransaction that wrote, in four bytes, until the commit.
	my $slack = $setup eq $view ? 2 * $rows : 0;

	$rejects = $rejects ? "'$rejects'" : 'NULL';
	is_flat($name, "BEGIN; $setup; SELECT etl.run(etl.flow($source, $steps), rejects => $rejects); ROLLBACK", $slack);
}

my $probed = "$series WHERE $probe";
my $halves = "CREATE UNLOGGED TABLE t (a int PRIMARY KEY, b text);
              INSERT INTO t SELECT a, CASE WHEN a % 4 = 0 THEN b END FROM ($series) s WHERE a % 2 = 0;
              ALTER TABLE t ADD CHECK ($probe)";
is_flat(
	'upsert over old rows',
	"BEGIN; $halves; SELECT rows_out FROM etl.run(etl.flow(etl.step_source(\$\$$probed\$\$), etl.step_output('t', 'upsert')))
	                 WHERE kind = 'output'; ROLLBACK",
	$PHASE_SLACK,
	qr/^@{[ $rows * 3 \/ 4 ]}$/
);

is_flat(
	'pages',
	"BEGIN; $table; CREATE UNLOGGED TABLE s AS $series;
	 SELECT etl.explain(flow), etl.run(flow) FROM etl.flow(etl.step_source('s'), $output) flow; ROLLBACK",
	0, qr/a page at a time/
);

my $folder = PostgreSQL::Test::Utils::tempdir;
for my $case (
	[ 'a file', $series, 'cat', 'NULL', 0 ],
	[
		'a gzipped file with rejects',
		"SELECT a || repeat('x', (a % 10 = 0)::int) AS a, b FROM ($series) s",
		'gzip -1', "'bad'", $rows / 10
	]
  )
{
	my ($name, $query, $filter, $rejects, $rejected) = @$case;

	is_flat(
		$name,
		"BEGIN; $table; COPY ($query) TO PROGRAM '$filter > $folder/f' (FORMAT csv, HEADER);
		 SELECT sum(rows_rejected) FROM etl.load('t', '$folder/f', ledger => 'ledger', rejects => $rejects); ROLLBACK",
		0, qr/^$rejected$/
	);
}

my $cells = q{'a % 3', 'sum(a), max(b)'};
is_flat('pivot with few keys', "BEGIN; SELECT etl.pivot_into('t', \$\$$probed\$\$, 'a % 100 AS k', $cells); ROLLBACK");

# The late probes are counted off as the merged rows are written.  The
# server lists each free block of the temporary file, in eight bytes.
is_flat(
	'pivot that spills',
	"BEGIN; CREATE UNLOGGED TABLE t (a serial CHECK ($probe));
	 SELECT etl.pivot_into('t', \$\$$probed\$\$, 'a AS k', $cells, add_columns => true); ROLLBACK",
	$PHASE_SLACK + $rows / 8, qr/spilled to disk/
);

# One worker reads every row, so the probes show its memory.
for my $case ([ 'few keys', 'a % 100' ], [ 'too many keys', 'a % 100000' ])
{
	my ($keys, $key) = @$case;

	is_flat(
		"worker of a pivot with $keys",
		"BEGIN; CREATE TABLE blocks WITH (parallel_workers = 2) AS SELECT generate_series(0, $rows - 1, 100) AS n;
		 ANALYZE blocks; SET max_parallel_workers = 1; SET parallel_leader_participation = off; SET parallel_setup_cost = 0;
		 SELECT etl.explain(flow), etl.run(flow) FROM etl.flow(
		     etl.step_source('SELECT a, a::text AS b FROM blocks, generate_series(n + 1, n + 100) a WHERE $probe'),
		     etl.step_pivot('$key AS k', $cells), $output) flow; ROLLBACK",
		$PHASE_SLACK * ($keys ne 'few keys'), qr/partial pivot/
	);
}

my $both = q{etl.pivot_agg(NULL::small, chr(97 + a % 2), a, 'max') %s, etl.pivot_jsonb(a % 3, b, 'max') %s};
is_flat('aggregates in hashed groups',
	"SET enable_sort = off; SET work_mem = '4MB'; SELECT @{[ $both =~ s/%s//gr ]} FROM ($probed) s GROUP BY a % 1000");
is_flat(
	'aggregates in a moving window',
	"SELECT count(x), count(y) FROM (SELECT @{[ $both =~ s/%s/OVER (ROWS 1 PRECEDING)/gr ]} FROM ($probed) s) w (x, y)"
);

my %calls = (
	'calls that read' => q{
		PERFORM FROM etl.pivot('small', 'a', 'b', 'sum(a)') AS t (a int, k0 bigint, k1 bigint);
		PERFORM FROM etl.unpivot('small', 'a') AS t (b text, name text, value int);
		PERFORM etl.preview(etl.step_source('small'));},
	'calls that write' => q{
		PERFORM etl.split_into('small', ARRAY[etl.route('a > 9', 'keyed')], unmatched => 'skip');
		PERFORM etl.run(etl.flow(etl.step_source('small'), etl.step_output('keyed', 'upsert')));},
	'calls that reject' => q{
		PERFORM etl.run(etl.flow(etl.step_source('SELECT NULL::int AS a'), etl.step_output('keyed')), rejects => 'bad');},
);
for my $name (sort keys %calls)
{
	is_flat(
		$name, "DO \$\$ BEGIN
		        FOR i IN 1..$calls LOOP
		            $calls{$name}
		            IF i IN (1, 100, $calls) THEN PERFORM probe(i); END IF;
		        END LOOP; END \$\$"
	);
}

done_testing();
