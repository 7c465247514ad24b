# Cancel, timeout, killed processes and a temp-file limit, in each phase of a
# run.  Afterwards the targets are as they were, and no temporary file is left.

use strict;
use warnings FATAL => 'all';

use Etl::Test qw(start_node);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(time);

my $node = start_node(
	'main',
	'work_mem = 64kB',
	'restart_after_crash = on',
	'parallel_setup_cost = 0',
	'min_parallel_table_scan_size = 0'
);
my $folder = PostgreSQL::Test::Utils::tempdir;

sub query { return $node->safe_psql('postgres', shift); }

query(
	qq{CREATE EXTENSION amcheck;
	   CREATE TABLE t (a bigint PRIMARY KEY, b bigint);
	   INSERT INTO t VALUES (-1, -1);
	   CREATE VIEW endless AS SELECT a, a % 3 AS b FROM (SELECT generate_series(1, 1e12::bigint) AS a) s;
	   CREATE TABLE numbers AS SELECT generate_series(1, 20000) AS a;
	   ANALYZE numbers;
	   COPY numbers TO '$folder/numbers.csv' (FORMAT csv, HEADER);
	   CREATE TABLE slow (a bigint PRIMARY KEY CHECK (md5(lpad('', 200000 + a::int)) <> ''));
	   CREATE VIEW slow_view AS TABLE slow;
	   CREATE TABLE sleepy (a bigint);
	   CREATE FUNCTION sleep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); END';
	   CREATE TRIGGER sleep AFTER INSERT OR DELETE ON sleepy EXECUTE FUNCTION sleep();

	   -- Inlined, and too slow to run for a whole batch without a check for interrupts.
	   CREATE FUNCTION costly(a numeric) RETURNS int IMMUTABLE RETURN sign((1e50000 + a) % (1e25000 + 7));
	   CREATE DOMAIN costly_int AS int CHECK (costly(VALUE) >= 0);
	   CREATE TABLE checked (a int CHECK (costly(a) >= 0));
	   CREATE TABLE typed (a costly_int);}
);

sub copy
{
	my ($source, $target, $mode, $more) = @_;

	return
	  "SELECT etl.run(etl.flow(etl.step_source('$source'), etl.step_output('$target', '$mode'))" . ($more // '') . ')';
}

# None of these ends by itself in many seconds.
my %phases = (
	'a bulk insert' => copy('endless', 't', 'replace'),
	'holding rows' => copy('endless', 't', 'upsert'),
	'trials' => copy('SELECT b AS a FROM endless', 't', 'truncate', ", rejects => 'bad'"),
	'writing held rows' => copy('numbers', 'slow', 'insert_new'),
	'a real INSERT' => copy('numbers', 'slow_view', 'append', ", rejects => 'bad'"),
	'deleting' => copy('numbers', 'sleepy', 'replace'),
	'AFTER triggers' => copy('numbers', 'sleepy', 'append'),
	'reading a file' => "SELECT etl.load('slow', '$folder/numbers.csv')",
	'an unpivot' => q{SELECT etl.unpivot_into('made', 'endless', 'a, b')},
	'a split that skips' => q{SELECT etl.split_into('endless', ARRAY[etl.route('a < 0', 't')], unmatched => 'skip')},
	'a spilling pivot' => q{SELECT etl.pivot_into('made', 'endless', 'a', 'b', 'sum(b)')},
	'the rows of a pivot' =>
	  q{SELECT etl.pivot_into('slow', 'numbers', 'a', '1', 'sum(a)', names => '{}', unmatched => 'skip')},
	'a parallel pivot' =>
	  q{SELECT etl.pivot_into('made', 'numbers', 'a', 'a % 3', $$max(md5(lpad('', 2000000 + a)))$$)},
	'a costly condition' => q{SELECT etl.split_into('numbers', ARRAY[etl.route('costly(a) >= 0', 't')])},
	'a costly cell' => q{SELECT etl.pivot_into('made', 'numbers', 'a', '1', 'costly(sum(a))')},
	'a costly constraint' => copy('numbers', 'checked', 'append'),
	'a costly cast' => copy('numbers', 'typed', 'append', ", rejects => 'bad'"),
	'a costly field' => "SELECT etl.load('typed', '$folder/numbers.csv')",
);
my $victim = q{FROM pg_stat_activity WHERE application_name = 'victim'};

# Start the statement, and return its client and its errors once "ready" holds.
sub start
{
	my ($sql, $ready) = @_;
	my $errors = '';
	my $client =
	  IPC::Run::start([ 'psql', '-X', '-d', $node->connstr('postgres') . ' application_name=victim', '-c', $sql ],
		'>&', \$errors, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));

	$node->poll_query_until('postgres', "SELECT count(*) > 0 $victim AND $ready") or die "it did not start: $sql";
	return ($client, \$errors);
}

my $under_way = q{state = 'active' AND now() - query_start > '100 ms'};

sub is_untouched
{
	my ($after) = @_;

	$node->poll_query_until('postgres', "SELECT count(*) = 0 $victim") or die 'the victim is still there';
	return is(
		query(
			q{SELECT (SELECT string_agg(t::text, ' ') FROM t), (SELECT count(*) FROM slow), (SELECT count(*) FROM sleepy),
			         to_regclass('made'), to_regclass('bad'), (SELECT count(*) FROM pg_stat_progress_copy),
			         bt_index_parent_check('t_pkey', true), bt_index_parent_check('slow_pkey', true)}
		  )
		  . join('', glob($node->data_dir . '/base/pgsql_tmp/*')),
		'(-1,-1)|0|0|||0||',
		"no trace is left after $after"
	);
}

# These two return the seconds that the answer took, and the error.
sub cancel
{
	my ($sql) = @_;
	my ($client, $errors) = start($sql, $under_way);
	my $started = time;

	query("SELECT pg_cancel_backend(pid) $victim AND leader_pid IS NULL");
	$client->finish;
	return (time - $started, $$errors);
}

sub time_out
{
	my ($sql) = @_;
	my $started = time;
	my (undef, undef, $errors) = $node->psql('postgres', "SET statement_timeout = '100ms'; $sql");

	return (time - $started - 0.1, $errors);
}

# A busy machine may delay one try; a missing check delays them all.
sub is_answered
{
	my ($phase, $interrupt, $reason) = @_;
	my ($seconds, $errors);

	for (1 .. 3)
	{
		($seconds, $errors) = $interrupt->($phases{$phase});
		last if $seconds < 1;
	}
	cmp_ok($seconds, '<', 1, "a $reason is answered within a second during $phase");
	return like($errors, qr/due to $reason/, '... with its own error');
}

for my $phase (sort keys %phases)
{
	is_answered($phase, \&cancel, 'user request');
	is_answered($phase, \&time_out, 'statement timeout');
	is_untouched($phase);
}

for my $phase ('holding rows', 'trials', 'a spilling pivot')
{
	my (undef, undef, $errors) = $node->psql('postgres', "SET temp_file_limit = '200kB'; $phases{$phase}");
	like($errors, qr/exceeds "?temp_file_limit/, "the temp-file limit stops $phase");
	is_untouched('the limit');
}

my $worker = q{backend_type = 'parallel worker'};
for my $case ([ 'a bulk insert', $under_way ], [ 'trials', $under_way ], [ 'a parallel pivot', $worker ])
{
	my ($phase, $process) = @$case;

	for my $signal ('TERM', 'KILL')
	{
		my ($client, $errors) = start($phases{$phase}, $process);
		my $log_size = -s $node->logfile;

		kill $signal, query("SELECT pid $victim AND $process LIMIT 1");
		$client->finish;
		like($$errors, qr/administrator command|closed the connection/, "SIG$signal ends $phase");
		$node->wait_for_log(qr/ready to accept connections/, $log_size) if $signal eq 'KILL';
		is_untouched("SIG$signal");
	}
}

# What was committed is replayed from the WAL.
query(copy('numbers', 't', 'upsert'));
query(copy('SELECT a % 15000 AS a, 1 AS b FROM numbers', 't', 'replace', ", rejects => 'bad'"));
$node->stop('immediate');
$node->start;
is(query(q{SELECT count(*), sum(b), (SELECT count(*) FROM bad), bt_index_parent_check('t_pkey', true) FROM t}),
	'15000|15000|5000|', 'committed loads are whole after a crash');

done_testing();
