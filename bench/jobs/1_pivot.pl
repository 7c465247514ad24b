# Pivots of a table source(k, name, v).

use v5.32;
use warnings;

use Bench::Job qw(query_peer target_table random_below in_a_loop);

# A shape says how it differs from this.  In its SQL, "g" counts the rows, "i"
# is by default a random number below "keys", and "n" one below "names".
my %DEFAULT_SHAPE = (
	rows => 1_000_000,
	keys => 20_000,
	names => 12,
	key => 'i',
	key_type => 'int',
	value => random_below(1000),
	value_type => 'int',
	aggregate => 'sum',
	cell_type => 'bigint',
	from => 'source',
	target => 1
);

my %NARROW = (rows => 5_000_000, keys => 100_000);
my %WIDE = (rows => 5_000_000, keys => 10_000, names => 100, key => q{'customer ' || i}, key_type => 'text');
my %NUMERIC = (value => random_below(100_000) . ' / 100.0', value_type => 'numeric(12,2)', cell_type => 'numeric');

# Sums of quarters are exact, so the order of addition cannot change a result.
my %FLOAT = (value => random_below(4000) . ' / 4.0', value_type => 'float8', cell_type => 'float8');

sub names_of
{
	my ($shape) = @_;

	return map { sprintf 'n%03d', $_ } 0 .. $shape->{names} - 1;
}

sub cell_columns
{
	my ($shape) = @_;

	return join ', ', map { "$_ $shape->{cell_type}" } names_of($shape);
}

sub result_columns
{
	my ($shape) = @_;

	return "k $shape->{key_type}, " . cell_columns($shape);
}

# The first rows take the names in turn, so that none is missing at small scales.
sub pivot_data
{
	my ($shape) = @_;
	my $i = $shape->{i} // random_below($shape->{keys});
	my $n = $shape->{n} // random_below($shape->{names});

	return { after_vacuum => $shape->{after_vacuum}, sql => <<~"SQL" };
		CREATE UNLOGGED TABLE source AS
		SELECT ($shape->{key})::$shape->{key_type} AS k, 'n' || lpad(n::text, 3, '0') AS name,
			($shape->{value})::$shape->{value_type} AS v @{[ $shape->{more_columns} // '' ]}
		FROM (SELECT $i AS i, CASE WHEN g < $shape->{names} THEN g ELSE $n END AS n
			  FROM (SELECT generate_series(0, $shape->{rows} - 1) AS g, $shape->{keys} AS keys) series) numbers
		@{[ $shape->{order} // '' ]};
		@{[ $shape->{more_data} // '' ]}
		SQL
}

sub filter_query
{
	my ($shape) = @_;
	my $keys = $shape->{row_keys} // 'k';
	my @cells;

	for my $name (names_of($shape))
	{
		my $filter = "FILTER (WHERE name = '$name')";

		push @cells, $shape->{values}
		  ? map { "$_(v) $filter AS ${name}_$_" } @{ $shape->{values} }
		  : "$shape->{aggregate}(v) $filter AS $name";
	}
	return "SELECT $keys, " . join(', ', @cells) . " FROM $shape->{from} GROUP BY $keys";
}

sub crosstab_query
{
	my ($shape) = @_;
	my $names = join ',', names_of($shape);
	my $cells =
	  $shape->{aggregate}
	  ? "SELECT k, name, $shape->{aggregate}(v) FROM $shape->{from} GROUP BY 1, 2 ORDER BY 1"
	  : "SELECT k, name, v FROM $shape->{from} ORDER BY 1";

	return
	  "SELECT * FROM crosstab('$cells', \$\$SELECT unnest('{$names}'::text[])\$\$) AS t(${\ result_columns($shape)})";
}

# crosstab has one key and one value, and no count of 0.  A strict pivot is no
# GROUP BY.  FILTER tests every name on every row, so it wins only with few.
sub pivot_peers
{
	my ($shape, $store) = @_;
	my @peers;

	push @peers, query_peer('FILTER', "$store ${\ filter_query($shape)};") if $shape->{aggregate};
	push @peers, query_peer('crosstab', "$store ${\ crosstab_query($shape)};")
	  if !$shape->{skip_crosstab} && !$shape->{row_keys} && !$shape->{values} && $shape->{aggregate} ne 'count';
	return [ $shape->{names} > 12 ? reverse @peers : @peers ];
}

sub pivot_arguments
{
	my ($shape) = @_;
	my $source = $shape->{from} =~ / / ? "SELECT k, name, v FROM $shape->{from}" : $shape->{from};
	my $values = $shape->{values} ? join ', ', map { "$_(v) AS $_" } @{ $shape->{values} } : "$shape->{aggregate}(v)";

	return sprintf q{'%s', '%s', 'name', '%s'}, $source, $shape->{row_keys} // 'k', $values;
}

sub pivot_into
{
	my ($shape) = @_;
	my $target = $shape->{into} ? 'result' : 'pg_temp.result';

	return (
		etl => "SELECT * FROM etl.pivot_into('$target', ${\ pivot_arguments($shape)});",
		reset => $shape->{into} && target_table('result', result_columns($shape), $shape->{into}),
		peers => pivot_peers($shape, $shape->{into} ? 'INSERT INTO result' : 'CREATE TEMP TABLE result AS')
	);
}

sub pivot_into_and_duckdb
{
	my ($shape) = @_;

	return (
		pivot_into($shape),
		duckdb_target => 2,
		duckdb => {
			source_columns => "k $shape->{key_type}, name text, v $shape->{value_type}",
			sql => 'CREATE TEMP TABLE result AS PIVOT source ON name USING sum(v) GROUP BY k;',
			result_columns => result_columns($shape),
		}
	);
}

sub pivot_rows
{
	my ($shape) = @_;
	my $call = "etl.pivot(${\ pivot_arguments($shape)}) AS t(${\ result_columns($shape)})";

	return (pivot_into($shape), etl => "CREATE TEMP TABLE result AS SELECT * FROM $call;");
}

sub pivot_agg
{
	my ($shape) = @_;

	return (
		reset => "DROP TYPE IF EXISTS cells; CREATE TYPE cells AS (${\ cell_columns($shape)});",
		peers => [ query_peer('FILTER', "CREATE TEMP TABLE result AS ${\ filter_query($shape)};") ],
		etl => <<~'SQL');
		CREATE TEMP TABLE result AS
		SELECT k, (c).* FROM (SELECT k, etl.pivot_agg(NULL::cells, name, v, 'sum') AS c FROM source GROUP BY k) s;
		SQL
}

sub pivot_jsonb
{
	my $start = 'CREATE TEMP TABLE result AS SELECT k,';
	my $sums = '(SELECT k, name, sum(v) AS v FROM source GROUP BY 1, 2) s';

	return (
		etl => "$start etl.pivot_jsonb(name, v, 'sum') AS cells FROM source GROUP BY k;",
		peers => [ query_peer('jsonb_object_agg', "$start jsonb_object_agg(name, v) AS cells FROM $sums GROUP BY k;") ]
	);
}

my %HEADLINE = (entry => \&pivot_into_and_duckdb, target => 10, growth => 1);
my %JOINED = (%NARROW, target => 5, more_data => <<~'SQL');
	CREATE UNLOGGED TABLE active AS SELECT DISTINCT k FROM source WHERE k % 10 <> 0;
	CREATE VIEW doubled AS SELECT k, name, v * 2 AS v FROM source WHERE v >= 10;
	SQL
my $PARTS = target_table('parts', 'k int, name text, v int', 'partitioned') . 'INSERT INTO parts TABLE source;';
my $EVERY_KEY = 'g * 1000003::bigint % keys';
my $PADDING = join '', map { ", i + $_ AS pad$_, 'text ' || i AS note$_" } 1 .. 15;

my @SHAPES = (
	[ pivot_int_12 => '5M rows, 100,000 int keys x 12 names', %NARROW, %HEADLINE ],
	[ pivot_numeric_12 => '5M rows, 100,000 int keys x 12 names, numeric', %NARROW, %NUMERIC, %HEADLINE ],
	[ pivot_int_100 => '5M rows, 10,000 text keys x 100 names', %WIDE, %HEADLINE ],
	[ pivot_numeric_100 => '5M rows, 10,000 text keys x 100 names, numeric', %WIDE, %NUMERIC, %HEADLINE ],
	[ pivot_from_join => '5M rows from a join', %JOINED, from => 'source JOIN active USING (k)' ],
	[ pivot_from_view => '5M rows from a view', %JOINED, from => 'doubled' ],
	[ pivot_from_partitions => '5M rows in 16 partitions', %NARROW, target => 5, from => 'parts', more_data => $PARTS ],
	[ pivot_rows => '5M rows, through etl.pivot', %NARROW, target => 5, entry => \&pivot_rows ],
	[
		pivot_strict => '5M unsorted rows, one a cell',
		rows => 5_000_000,
		i => 'g / 12',
		n => 'g % 12',
		order => 'ORDER BY random()',
		aggregate => '',
		cell_type => 'int',
		target => 5,
		growth => 1
	],
	[ pivot_agg_12 => '5M rows, 12 names', %NARROW, entry => \&pivot_agg, target => 3, growth => 1 ],
	[ pivot_agg_100 => '5M rows, 100 names', %WIDE, entry => \&pivot_agg, target => 10 ],
	[ pivot_jsonb_12 => '5M rows, 12 names', %NARROW, entry => \&pivot_jsonb, target => 3, growth => 1 ],
	[ pivot_jsonb_100 => '5M rows, 100 names', %WIDE, entry => \&pivot_jsonb, target => 10 ],
	[ pivot_indexed => '1M rows into an indexed table', into => 'indexed' ],
	[ pivot_partitioned => '1M rows into 16 partitions', into => 'partitioned' ],
	[
		pivot_spill => '20M rows, 5M keys, work_mem 4MB',
		rows => 20_000_000,
		keys => 5_000_000,
		i => $EVERY_KEY,
		work_mem => '4MB',
		skip_crosstab => 1
	],
	[ shape_avg => '1M rows, avg', aggregate => 'avg', cell_type => 'numeric' ],
	[ shape_min => '1M rows, min', aggregate => 'min', cell_type => 'int' ],
	[ shape_max => '1M rows, max', aggregate => 'max', cell_type => 'int' ],
	[ shape_count => '1M rows, count', aggregate => 'count' ],
	[ shape_several_values => '1M rows, sum, count and max', values => [qw(sum count max)] ],
	[ shape_float8 => '1M rows, sum of float8', %FLOAT ],
	[
		shape_nulls => '1M rows, NULL keys and values',
		key => 'nullif(i, 0)',
		value => "CASE WHEN random() < 0.7 THEN $DEFAULT_SHAPE{value} END"
	],
	[ shape_bigint_keys => '1M rows, bigint keys', key => 'i * 10000000000', key_type => 'bigint' ],
	[ shape_date_keys => '1M rows, date keys', key => q{date '1970-01-01' + i}, key_type => 'date' ],
	[ shape_uuid_keys => '1M rows, uuid keys', key => 'md5(i::text)', key_type => 'uuid' ],
	[ shape_long_keys => '1M rows, keys of 192 bytes', key => 'repeat(md5(i::text), 6)', key_type => 'text' ],
	[
		shape_composite_keys => '1M rows, keys of int and text',
		key => 'i / 20',
		more_columns => q{, 'region ' || i % 20 AS region},
		row_keys => 'k, region'
	],
	[ shape_sparse => '1M rows, 200,000 keys x 100 names', keys => 200_000, names => 100 ],
	[
		shape_skewed => '1M rows, most in a few cells',
		i => '(random() ^ 8 * keys)::int',
		n => '(random() ^ 4 * 11)::int'
	],
	[ shape_sorted => '1M rows in key order', order => 'ORDER BY 1, 2' ],
	[ shape_1000_names => '1M rows, 1,000 keys x 1,000 names', keys => 1000, names => 1000 ],
	[ shape_many_keys => '2M rows, each with its own key', rows => 2_000_000, keys => 2_000_000, i => $EVERY_KEY ],
	[ shape_default_work_mem => '1M rows, 100,000 keys, work_mem 4MB', keys => 100_000, work_mem => '4MB' ],
	[
		shape_agg_default_work_mem => 'The same through pivot_agg',
		entry => \&pivot_agg,
		keys => 100_000,
		work_mem => '4MB'
	],
	[
		shape_dead_rows => '1M live rows and 500,000 dead',
		after_vacuum => 'UPDATE source SET v = v + 1 WHERE v % 2 = 0; ANALYZE source;'
	],
	[ shape_wide_rows => '1M rows of 33 columns', more_columns => $PADDING ]
);

sub pivot_job
{
	my ($rows, $name, $title, @differences) = @_;
	my %shape = (%DEFAULT_SHAPE, entry => \&pivot_into, @differences);

	$shape{$_} = $rows->($shape{$_}) for qw(rows keys);
	return {
		name => $name,
		title => $title,
		data => pivot_data(\%shape),
		settings => $shape{work_mem} && "SET work_mem = '$shape{work_mem}';",
		%shape{qw(target growth)},
		$shape{entry}->(\%shape),
	};
}

sub {
	my ($rows) = @_;
	my $small = pivot_job(sub { $_[0] }, 'pivot_small', '', rows => 100, keys => 10, into => 'plain');

	return (map { pivot_job($rows, @{$_}) } @SHAPES), in_a_loop($rows->(1000), $small);
};
