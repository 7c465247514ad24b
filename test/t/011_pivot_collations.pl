# Pivot keys under ICU collations, which not every server has.

use strict;
use warnings FATAL => 'all';

use Etl::Test qw(start_node);
use Test::More;

my $node = start_node('main');

sub query { return $node->safe_psql('postgres', shift); }

plan skip_all => 'the server has no ICU'
  unless query(q{SELECT count(*) FROM pg_collation WHERE collname = 'en-x-icu'});

query(<<~'SQL');
	CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
	CREATE TABLE seasons (i serial, k text COLLATE blind);
	INSERT INTO seasons (k) VALUES ('été'), ('ete'), ('Ete'), ('Hiver');
	SQL

# The column list, then the rows.
sub pivoted
{
	my $query = query('SELECT etl.pivot_sql(' . shift . ')');

	return ($query =~ s/.*AS t//sr) . ' ' . query($query);
}

for my $order ('ASC', 'DESC')
{
	my $source = "'TABLE seasons ORDER BY i $order'";

	is(pivoted("$source, '', 'k', 'count(*)'"), '("Ete" bigint, "Hiver" bigint) 3|1', "$order: found");
	is(query("SELECT * FROM etl.pivot($source, '', 'k', 'count(*)') AS t(hiver int, été int)"),
		'1|3', "$order: in the column list");
	for my $value ('count(*)', 'count(DISTINCT i)')
	{
		is(
			pivoted("$source, '', 'k', '$value', names => '{HIVER,ÉTÉ}'"),
			'("HIVER" bigint, "ÉTÉ" bigint) 1|3',
			"$order $value: listed"
		);
		is(query("SELECT n FROM etl.pivot($source, 'k', '''n''', '$value') AS t(k text, n int) ORDER BY n"),
			"1\n3", "$order $value: as row keys");
	}
}

is(
	pivoted(q{'seasons', '', 'k COLLATE "en-x-icu"', 'count(*)'}),
	'(ete bigint, "Ete" bigint, "été" bigint, "Hiver" bigint) 1|1|1|1',
	'the collation orders the columns'
);
is(query(<<~'SQL'), '{"Ete": 3, "Hiver": 1}|{"1": "ete"}|{"1": "Ete"}', 'an aggregate uses each collation');
	SELECT etl.pivot_jsonb(k, i, 'count'), etl.pivot_jsonb(1, k COLLATE "en-x-icu", 'min'),
	       etl.pivot_jsonb(1, k COLLATE "C", 'min')
	FROM seasons
	SQL

query(<<~'SQL');
	CREATE TABLE pairs (plain text, blind text COLLATE blind, bytewise text COLLATE "C");
	INSERT INTO pairs VALUES ('a', 'x', 'k'), ('A', 'Y', 'k');
	SQL
for my $arguments (q{plain, blind, 'max'}, q{bytewise, blind, 'max'})
{
	is(
		query("SELECT etl.pivot_jsonb($arguments) OVER () FROM pairs LIMIT 1"),
		query("SELECT etl.pivot_jsonb($arguments) FROM pairs"),
		"so does a window: $arguments"
	);
}
my (undef, undef, $error) = $node->psql('postgres',
	q{SELECT etl.pivot_jsonb(plain, blind, 'max') OVER (), etl.pivot_jsonb(blind, plain, 'max') OVER () FROM pairs});
like($error, qr/differ in the collations/, 'calls that a window cannot tell apart are refused');

done_testing();
