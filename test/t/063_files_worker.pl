# A load gives the same rows, rejects and report with its worker as without.

use strict;
use warnings FATAL => 'all';

use Etl::Test qw(start_node);
use IO::Compress::Gzip qw(gzip);
use PostgreSQL::Test::Utils;
use Test::More;

my $folder = PostgreSQL::Test::Utils::tempdir;
my $node = start_node('main', 'min_parallel_table_scan_size = 0', "timezone = 'Europe/Berlin'");
my $COLUMNS = 'id int, note text, amount numeric(9,2), ratio float8, day date, at timestamptz, ok boolean, key uuid';
my @NAMES = $COLUMNS =~ /(?:^|, )(\w+)/g;

srand 7;

sub pick
{
	my @choices = @_;

	return $choices[ rand @choices ];
}

# One value in 300 is slow to convert, or wrong.
sub mostly
{
	my ($usual, @odd) = @_;

	return rand(300) < 1 ? pick(@odd) : $usual;
}

# The quoted lines look like records, so a block that starts among them finds some.
sub fields
{
	my ($id) = @_;
	my $inner = "$id,inner,1,1,2026-01-01,2026-01-01,t,";

	return (
		id => mostly($id, 'x', " $id", '99999999999'),
		note => mostly(pick('plain', '', '""', 'NA', '"a""b"', "\xC3\xA9", qq{"\n$inner\r\n$inner\n"}), '"a"b', 'a,b'),
		amount => mostly(pick('', 'NA', sprintf '%.2f', rand(2e5) - 1e5), '1e2', '1.005', 'abc', ' '),
		ratio => mostly(sprintf('%.3f', rand), 'NaN'),
		day => mostly(sprintf('2026-%02d-%02d', 1 + rand 12, 1 + rand 28), '2026-02-30'),
		at => mostly(sprintf('2026-%02d-25 02:30:00%s', 1 + rand 12, pick('', 'Z', '.25+01')), 'infinity'),
		ok => mostly(pick(qw(t f TRUE no on off 1)), 'o', 'maybe'),
		key => mostly(sprintf('%08x-0000-4000-A000-%012x', rand 2**32, $id), '0' x 32, 'g')
	);
}

sub csv
{
	my ($rows, $names, @line_ends) = @_;
	my $text = join(',', @{$names}) . $line_ends[0];

	for my $id (1 .. $rows)
	{
		my %field = (fields($id), spare => 'ignored');

		$text .= mostly('', "\n", ",,,,,,,\n") . join(',', @field{ @{$names} }) . pick(@line_ends);
	}
	return $text;
}

append_to_file("$folder/mixed.csv", csv(9000, \@NAMES, "\n", "\r\n", "\r") . "9000 rows\n");
append_to_file("$folder/part_1.csv", csv(3000, [ reverse(@NAMES), 'spare' ], "\r\n"));
append_to_file("$folder/part_2.csv", csv(3000, [qw(id day)], "\r"));
append_to_file("$folder/part_3.csv", csv(3000, \@NAMES, "\n"));
gzip(\csv(9000, \@NAMES, "\n") => "$folder/packed.csv.gz");
append_to_file("$folder/narrow.csv", "id\n" . join '', map { $_ % 10 . "\n" } 1 .. 100_000);
append_to_file(
	"$folder/fixed.txt",
	"id    note ok\n" . join '',
	map { sprintf "%-6d\xC3\xA9%-4d%s\n", $_, $_ % 99, mostly('t', 'o') } 1 .. 20_000
);

# The load is held up now and then, so that the worker gets ahead on any machine.
sub load
{
	my ($workers, $files) = @_;
	my ($status, $output, $messages) = $node->psql('postgres', <<~"SQL");
		SET max_parallel_workers_per_gather = $workers;
		CREATE TEMP TABLE target ($COLUMNS, file text, line bigint, serial serial);
		SET client_min_messages = debug1;
		SELECT * FROM etl.run(etl.flow(
			etl.step_files($files, columns => '$COLUMNS', unmatched => 'skip', missing => 'null',
						   file_column => 'file', line_column => 'line'),
			etl.step_filter('CASE WHEN line % 500 = 2 THEN pg_sleep($workers * 0.002) IS NOT NULL ELSE true END'),
			etl.step_output('target')), rejects => 'pg_temp.bad');
		SELECT md5(string_agg(target::text, '' ORDER BY serial)) FROM target;
		SELECT md5(string_agg((file, line, data, reason)::text, '' ORDER BY file, line)) FROM bad;
		SQL

	BAIL_OUT($messages) if $status != 0;
	return ($output, $messages =~ /a worker converted (\d+) rows/);
}

my %cases = (
	'mixed line ends and a footer' => "'$folder/mixed.csv', etl.csv(null_values => '{NA,n/a}', skip_footer => 1)",
	'files with other columns' => "'$folder/part_*.csv', etl.csv(null_values => '{NA}')",
	'gzip' => "'$folder/packed.csv.gz', etl.csv(null_values => '{NA}')",
	'more rows than a block has room for' => "'$folder/narrow.csv'",
	'fixed width' => "'$folder/fixed.txt', etl.fixed_width('{6,5,2}')"
);
for my $case (sort keys %cases)
{
	my ($expected, $unaided) = load(0, $cases{$case});
	my ($got, $converted) = load(1, $cases{$case});

	note $got;
	is($unaided, undef, "$case: no worker is allowed");
	cmp_ok($converted, '>', 500, "$case: the worker converts rows");
	is($got, $expected, "$case: the same result");
}

# The text that is read early for the worker must not fail the load early.
append_to_file("$folder/broken.csv", "id\n" . "1\n" x 70_000 . "x\n" . "1\n" x 30_000 . "\xFF\n");
for my $case ([ 'int', qr/invalid input syntax.*line 70002/s ], [ 'text', qr/invalid byte sequence.*line 100003/s ])
{
	my ($type, $error) = @{$case};
	my $broken = "etl.step_files('$folder/broken.csv', columns => 'id $type')";

	like(($node->psql('postgres', "SELECT FROM etl.rows($broken) AS t (id $type)"))[2],
		$error, "the first fault in the file is reported: $type");
}

my $NARROW = "etl.step_files('$folder/narrow.csv', columns => 'id int', line_column => 'line')";

# With room for one worker, the second load gets one only if the failed load's has gone.
$node->append_conf('postgresql.conf', 'max_parallel_workers = 1');
$node->reload;
my $retries = "SELECT pg_sleep(0.05); SELECT count(*) FROM etl.rows($NARROW) AS t (id int);" x 3;
my (undef, undef, $messages) = $node->psql('postgres', <<~"SQL", on_error_stop => 0);
	SET client_min_messages = debug1;
	SELECT * FROM etl.rows(etl.flow($NARROW, etl.step_filter('1 / (line - 90000) < 9'))) AS t (id int);
	$retries
	SQL
like($messages, qr/division by zero.*line 90000.*a worker converted/s, 'an error dismisses the worker');

# The load stops at a lock, and its worker is found among the server's children.
my $children = sprintf '/proc/%1$d/task/%1$d/children', slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/;
SKIP:
{
	skip 'this system does not list child processes', 2 if !-r $children;

	my $holder = $node->background_psql('postgres');
	my $loader = $node->background_psql('postgres');
	my $wait = q{etl.step_filter('CASE line WHEN 30000 THEN pg_advisory_lock(1) IS NOT NULL ELSE true END')};

	$holder->query_safe('SELECT pg_advisory_lock(1)');
	$loader->query_until(qr/go/,
		"\\echo go\nSELECT FROM etl.run(etl.flow($NARROW, $wait, etl.step_output('survivor')));\n");
	$node->poll_query_until('postgres', 'SELECT count(*) = 1 FROM pg_locks WHERE NOT granted');

	my @workers = grep { slurp_file("/proc/$_/cmdline") =~ /etl file worker/ } split ' ', slurp_file($children);

	is(kill('TERM', @workers), 1, 'the worker is terminated');
	$holder->quit;
	is($loader->query('SELECT count(*), sum(id) FROM survivor') =~ s/^\s+//r, '100000|450000',
		'the load goes on alone');
	$loader->quit;
}

done_testing();
