# The longest stretch without a check for interrupts, over the whole of a large
# call.  This takes minutes, so it runs only the cases that ETL_CASES matches.
#
# The server logs a backend's memory at its next check, so asking for that over
# and over finds every stretch without ending the call.  Stretches are counted
# in the backend's own processor time, which a busy machine does not add to.

use strict;
use warnings FATAL => 'all';

use Etl::Test qw(start_node);
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'ETL_CASES is not set' unless $ENV{ETL_CASES};
plan skip_all => 'there is no /proc' unless -e "/proc/$$/stat";

my $node = start_node('main', 'autovacuum = off', 'log_checkpoints = off', 'jit = off', 'max_wal_size = 4GB');
my $folder = PostgreSQL::Test::Utils::tempdir;

$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION dblink;
	CREATE FUNCTION seconds_used(pid int) RETURNS numeric
	RETURN (SELECT (f[14]::int + f[15]::int) / 100.0 FROM string_to_array(pg_read_file('/proc/' || pid || '/stat'), ' ') f);

	CREATE FUNCTION watch(server text, log text, statement text, OUT longest numeric, OUT total numeric, OUT peak_mb int)
	LANGUAGE plpgsql AS $$
	DECLARE
	    pid int;
	    size bigint;
	    asked numeric;
	BEGIN
	    PERFORM dblink_connect('call', server);
	    SELECT * INTO pid FROM dblink('call', 'SELECT pg_backend_pid()') AS t (pid int);
	    PERFORM dblink_send_query('call', format('DO %L', 'BEGIN ' || statement || '; END'));
	    WHILE dblink_is_busy('call') = 1 LOOP
	        size := (pg_stat_file(log)).size;
	        asked := seconds_used(pid);
	        PERFORM pg_log_backend_memory_contexts(pid);
	        WHILE (pg_stat_file(log)).size = size LOOP
	            PERFORM pg_sleep(0.005);
	        END LOOP;
	        longest := greatest(longest, round(seconds_used(pid) - asked, 2));
	        PERFORM pg_sleep(0.05);
	    END LOOP;
	    PERFORM FROM dblink_get_result('call') AS t (status text);
	    total := round(seconds_used(pid), 2);
	    peak_mb := substring(pg_read_file('/proc/' || pid || '/status'), 'VmHWM:\s*(\d+)')::int / 1024;
	END $$;

	CREATE FUNCTION numbers(n int) RETURNS text RETURN format('SELECT generate_series(1, %s) AS a', n);
	CREATE FUNCTION copy(source text, mode text, rejects text = NULL) RETURNS bigint
	RETURN (SELECT count(*) FROM etl.run(etl.flow(etl.step_source(source), etl.step_output('t', mode, 'a')), NULL, rejects))}
);

sub shell
{
	my ($command) = @_;

	return "COPY (SELECT WHERE false) TO PROGRAM \$\$cd $folder && rm -rf in && mkdir in && cd in && $command\$\$;";
}

# A batch of values that are small only while they are compressed.
my $huge = q{CREATE TABLE s AS SELECT a, repeat(md5('x'), 125000) || a % 2 AS b FROM generate_series(1, 256) a;};
my $files = "etl.step_files('$folder/in/*', ledger => 'ledger'), etl.step_output('t')";
my $load = "PERFORM etl.run(etl.flow($files))";

my @cases = (
	[ 'huge row keys', $huge, q{PERFORM etl.pivot_into('t', 's', 'b', '1', 'count(*)')} ],
	[
		'huge row keys with a hash function',
		$huge, q{PERFORM etl.pivot_into('t', 's', 'b::bpchar AS b', '1', 'count(*)')}
	],
	[ 'huge names', $huge, q{PERFORM etl.pivot_into('t', 's', '', 'b', 'count(*)')} ],
	[ 'huge cells', $huge, q{PERFORM etl.pivot_into('t', 's', 'a % 2', '1', 'max(b)')} ],
	[ 'huge conditions', $huge, q{PERFORM etl.split_into('s', ARRAY[etl.route('md5(b) <> ''''', 't')])} ],
	[ 'huge copies', $huge, q{PERFORM copy('s', 'append'), copy('s', 'upsert')} ],
	[ 'huge new values', $huge, q{PERFORM copy('SELECT a, b || a AS b FROM s', 'append')} ],
	[
		'huge derived values',
		$huge,
		q{PERFORM etl.run(etl.flow(etl.step_source('s'), etl.step_derive('b || a AS b'), etl.step_output('t')), NULL, 'bad')}
	],
	[ 'huge rows for the caller', $huge, q{PERFORM etl.preview(etl.step_source('s'), max_rows => 100)} ],
	[ 'huge fields', shell(q{(echo a; seq 100; for i in 1 2 3; do seq 7000000 | tr -d '\n'; echo; done) > f}), $load ],
	[
		'many row keys in memory',
		'',
		q{SET work_mem = '2GB'; PERFORM count(*) FROM etl.pivot(numbers(10000000), 'a', '1', 'count(*)') AS t (a int, "1" bigint)}
	],
	[
		'many row keys on disk',
		'', q{PERFORM count(*) FROM etl.pivot(numbers(20000000), 'a', '1', 'count(*)') AS t (a int, "1" bigint)}
	],
	[
		'many row keys that only sort',
		'',
		q{PERFORM count(*) FROM etl.pivot(numbers(1000000), 'a::money AS a', '1', 'count(*)') AS t (a money, "1" bigint)}
	],
	[
		'many names to sort', '',
		q{PERFORM etl.pivot_into('t', numbers(10000), '', 'array_fill(0, ''{2000}'') || a * 7919 % 10007', 'count(*)',
		                         names => '{}', unmatched => 'skip')}
	],
	[ 'many columns', '', q{PERFORM etl.pivot_into('t', numbers(1599), 'a', 'lpad(a::text, 60)', 'true')} ],
	[ 'many keys in jsonb', '', q{PERFORM etl.pivot_jsonb(md5(a::text), a) FROM generate_series(1, 1000000) a} ],
	[
		'many keys for a row type',
		q{SELECT format('CREATE TABLE s (%s)', string_agg('c' || n || ' int', ', ')) FROM generate_series(1, 1000) n \gexec
		 },
		q{BEGIN PERFORM etl.pivot_agg(NULL::s, a, 1) FROM generate_series(1, 100000) a GROUP BY a;
		  EXCEPTION WHEN data_exception THEN END}
	],
	[ 'many rows by key', q{SELECT copy(numbers(3000000), 'append');}, q{PERFORM copy(numbers(5000000), 'upsert')} ],
	[ 'many rejects', q{SELECT copy(numbers(200000), 'append');}, q{PERFORM copy(numbers(300000), 'append', 'bad')} ],
	[
		'many routes',
		'',
		q{PERFORM etl.split_into(numbers(10000), array_agg(etl.route('a % 1000 = ' || n, 't'))) FROM generate_series(0, 999) n}
	],
	[ 'gzip of empty lines', shell(q{(echo a; echo 1; yes '' | head -n 200000000) | gzip -1 > f.gz}), $load ],
	[
		'gzip of empty members',
		shell(
			q{gzip < /dev/null > f.gz; for i in `seq 23`; do cat f.gz f.gz > g; mv g f.gz; done; seq 3 | gzip >> f.gz}),
		$load
	],
	[
		'hashing for the ledger',
		shell(q{(echo a; yes `seq -s '' 400` | head -n 1000000) > f}),
		"PERFORM etl.run(etl.flow(etl.step_files('$folder/in/*', ledger => 'ledger'), etl.step_select('1 AS a'),
		                          etl.step_output('t'))) FROM generate_series(1, 2)"
	],
	[ 'long file lists', shell(q{yes a | head -n 600000 | split -l 2 -a 5}), "$load; $load" ],
);

for my $case (grep { $_->[0] =~ /$ENV{ETL_CASES}/ } @cases)
{
	my ($name, $setup, $statement) = @$case;

	$node->safe_psql('postgres', "SET client_min_messages = warning; DROP TABLE IF EXISTS s, t, bad, ledger; $setup");
	my ($longest, $total, $peak) = split /\|/,
	  $node->safe_psql('postgres',
		"SELECT * FROM watch(\$\$@{[ $node->connstr('postgres') ]}\$\$, '@{[ $node->logfile ]}', \$call\$$statement\$call\$)"
	  );

	cmp_ok($longest, '<', 1, "$name: $longest s of $total s, $peak MB");
}

done_testing();
