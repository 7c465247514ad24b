# Flows that filter, join, derive and write.

use v5.32;
use warnings;

use Bench::Job qw(insert_peer plain_peer target_table sales_data in_a_loop $SALES_COLUMNS);

my $COLUMNS = "$SALES_COLUMNS, segment text, total numeric";
my $QUERY = <<~'SQL';
	SELECT id, customer, day, region, quantity, amount, segment, quantity * amount AS total
	FROM source JOIN customers USING (customer) WHERE quantity >= 10
	SQL

sub flow_sql
{
	my (%options) = @_;
	my %part = (filter => 'quantity >= 10', output => '', run => '', %options);

	return <<~"SQL";
		SELECT * FROM etl.run(etl.flow(
			etl.step_source('source'),
			etl.step_filter('$part{filter}'),
			etl.step_join('customers', keys => 'customer'),
			etl.step_derive('quantity * amount AS total'),
			etl.step_output('result'$part{output}))$part{run});
		SQL
}

sub flow
{
	my ($name, $title, $count, %options) = @_;

	return {
		name => $name,
		title => $title,
		data => { sql => sales_data($count) . <<~'SQL' },
			CREATE UNLOGGED TABLE customers AS
			SELECT customer, 'segment ' || customer % 7 AS segment FROM source GROUP BY customer;
			SQL
		reset => target_table('result', $COLUMNS, $options{into} // 'plain'),
		etl => flow_sql(),
		peers => [ insert_peer('INSERT', "INSERT INTO result $QUERY;") ],
		target => 1,
		%options,
	};
}

# The same change in SQL, by mode, from the rows of a query.
sub keyed_peer
{
	my ($mode, $query) = @_;
	my @columns = grep { $_ ne 'id' } $COLUMNS =~ /(?:^|, )(\w+)/g;
	my ($old, $new) = map { '(' . join(', ', @{$_}) . ')' } [ map { "result.$_" } @columns ],
	  [ map { "excluded.$_" } @columns ];
	my $assign = "SET (${\ join ', ', @columns}) = $new";
	my $differs = "$old IS DISTINCT FROM $new";

	return insert_peer('UPDATE',
		"UPDATE result $assign FROM ($query) excluded WHERE excluded.id = result.id AND $differs;")
	  if $mode eq 'update';
	return insert_peer(
		'ON CONFLICT',
		"INSERT INTO result $query ON CONFLICT (id) DO "
		  . ($mode eq 'upsert' ? "UPDATE $assign WHERE $differs;" : 'NOTHING;')
	);
}

# A third of the rows are new, a third changed and a third as they were.
sub keyed
{
	my ($mode, $into) = @_;

	return (
		etl => flow_sql(output => ", mode => '$mode'"),
		peers => [ keyed_peer($mode, $QUERY) ],
		reset => target_table('result', $COLUMNS, $into // 'plain') . <<~"SQL");

		INSERT INTO result
		SELECT id, customer, day, region, quantity + id % 3, amount, segment, total FROM ($QUERY) q WHERE id % 3 < 2;
		ALTER TABLE result ADD PRIMARY KEY (id);
		ANALYZE result;
		SQL
}

# The same from a table that holds a part of those rows, in no order.
sub shuffled_upsert
{
	my ($one_in) = @_;
	my %job = keyed('upsert');

	return (
		etl => q{SELECT * FROM etl.run(etl.flow(etl.step_source('changes'), etl.step_output('result', 'upsert')));},
		peers => [ keyed_peer('upsert', 'TABLE changes') ],
		reset => $job{reset} . <<~"SQL");
		DROP TABLE IF EXISTS changes;
		CREATE UNLOGGED TABLE changes AS $QUERY AND id % $one_in = 0 ORDER BY hashint4(id);
		VACUUM ANALYZE changes;
		SQL
}

# Lowering the filter by one lets in about 1% more rows, which break the CHECK.
sub with_rejects
{
	my ($lowest) = @_;

	return (
		reset => "DROP TABLE IF EXISTS bad; CREATE TABLE result ($COLUMNS, CHECK (quantity >= 10));",
		etl => flow_sql(filter => "quantity >= $lowest", run => q{, rejects => 'bad'}),
		peers => [ plain_peer('no rejects', flow_sql()) ]
	);
}

sub {
	my ($rows) = @_;
	my $medium = $rows->(1_000_000);

	return (
		flow('flow', '3M rows: filter, join, derive, output', $rows->(3_000_000), target => 2, growth => 1),
		flow('flow_indexed', '1M rows into an indexed table', $medium, into => 'indexed'),
		flow('flow_partitioned', '1M rows into 16 partitions', $medium, into => 'partitioned'),
		flow('flow_upsert', '1M rows: new, changed and unchanged', $medium, keyed('upsert')),
		flow('flow_upsert_shuffled', 'The same rows in no order', $medium, shuffled_upsert(1)),
		flow('flow_upsert_few', 'A two-hundredth of them', $medium, shuffled_upsert(200)),
		flow('flow_upsert_partitioned', '1M rows upserted into 16 partitions', $medium, keyed('upsert', 'partitioned')),
		flow('flow_update', '1M rows, a third of them changed', $medium, keyed('update')),
		flow('flow_insert_new', '1M rows, a third of them new', $medium, keyed('insert_new')),
		flow('flow_rejects_clean', '1M good rows, with a reject table', $medium, with_rejects(10), target => 1 / 1.2),
		flow('flow_rejects_bad', '1M rows, 1% break a CHECK', $medium, with_rejects(9), target => 1 / 2),
		in_a_loop($rows->(1000), flow('flow_small', '', 100))
	);
};
