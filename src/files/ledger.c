/*
 * ledger.c
 *		The table of files that have been loaded.
 *
 * A file's entry is written in the transaction that writes its rows, so after
 * any crash both are there or neither is.  Runs that share a ledger take
 * turns, from before they consult it until they commit.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/snapmgr.h"

#include "core/names.h"
#include "core/table.h"
#include "core/table_ddl.h"
#include "core/table_lock.h"
#include "files/input.h"
#include "files/ledger.h"

/* Entries travel as a JSON array, which the debugger can keep between calls. */
#define ENTRIES_SQL \
	"ROWS FROM (pg_catalog.json_to_recordset($1) " \
	"AS (path pg_catalog.text, size bigint, hash pg_catalog.text, stamp pg_catalog.text)) " \
	"WITH ORDINALITY AS e (path, size, hash, stamp, n)"

/* Users' ledgers have these columns, so they can only be added to. */
static Shape *
ledger_shape(void)
{
	Shape *shape = shape_create();

	shape_add(shape, "path", TEXTOID, -1, DEFAULT_COLLATION_OID);
	shape_add(shape, "size", INT8OID, -1, InvalidOid);
	shape_add(shape, "hash", TEXTOID, -1, DEFAULT_COLLATION_OID);
	shape_add(shape, "loaded_at", TIMESTAMPTZOID, -1, InvalidOid);
	shape_add(shape, "stamp", TEXTOID, -1, DEFAULT_COLLATION_OID);
	return shape;
}

static void
require_ledger_columns(Oid table)
{
	const Shape *wanted = ledger_shape();
	const Shape *found = table_shape(table);

	for (int i = 0; i < wanted->ncolumns; i++)
	{
		if (shape_find_exact(found, wanted->columns[i].name) == NO_COLUMN)
			ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
							errmsg("%s is not a ledger: it has no column \"%s\"",
								   table_sql_name(table), wanted->columns[i].name),
							errhint("Name a new table as the ledger, and it is created.")));
	}
}

static Oid
open_for_writing(const RangeVar *name)
{
	bool created;
	Oid table = table_find_or_create(name, ledger_shape(), list_make1(pstrdup("path")), &created);

	table_take_turn(table);
	return table;
}

/* Paths are made absolute and tidy, so that two spellings of one are the same entry. */
char *
ledger_entries(const List *files)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	appendStringInfoChar(&json, '[');
	foreach(cell, files)
	{
		const FileEntry *file = lfirst(cell);
		char *path = psprintf("%s/%s", is_absolute_path(file->path) ? "" : DataDir, file->path);

		canonicalize_path(path);
		appendStringInfo(&json, "%s{\"size\": " INT64_FORMAT ", \"hash\": \"%s\", ",
						 foreach_current_index(cell) > 0 ? ", " : "", file->size,
						 file->hash ? file->hash : "");
		if (file->stamp != NULL)
			appendStringInfo(&json, "\"stamp\": \"%s\", ", file->stamp);
		appendStringInfoString(&json, "\"path\": ");
		escape_json(&json, path);
		appendStringInfoChar(&json, '}');
		pfree(path);
	}
	appendStringInfoChar(&json, ']');
	return json.data;
}

/*
 * The newest snapshot shows what the previous turn committed, even to a
 * transaction that is otherwise bound to an older one.
 */
static void
execute_on_entries(const char *sql, const char *entries)
{
	Oid type = JSONOID;
	Datum value = CStringGetTextDatum(entries);
	SPIPlanPtr plan = SPI_prepare(sql, 1, &type);
	int result = plan == NULL ? SPI_result
							  : SPI_execute_snapshot(plan, &value, NULL, GetLatestSnapshot(),
													 InvalidSnapshot, false, true, 0);

	if (result < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(result));
}

/* Leaves in SPI_tuptable the number, path, hash and stamp of each entry that the ledger has. */
static void
select_recorded(Oid table, const char *entries)
{
	require_ledger_columns(table);
	execute_on_entries(psprintf("SELECT e.n, e.path, l.hash, l.stamp FROM " ENTRIES_SQL
								" JOIN %s AS l "
								"ON l.path OPERATOR(pg_catalog.=) e.path ORDER BY e.n",
								table_sql_name(table)),
					   entries);
}

static char *
recorded_value(uint64 row, int column)
{
	char *value = SPI_getvalue(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, column);

	return value ? value : "";
}

/* The files that are not in the ledger.  Those that are must be unchanged. */
List *
ledger_pending(const RangeVar *name, List *files, bool will_record)
{
	Oid table =
		will_record ? open_for_writing(name) : RangeVarGetRelid(name, AccessShareLock, true);
	bool *loaded = palloc0_array(bool, list_length(files));
	List *pending = NIL;
	ListCell *cell;

	if (!OidIsValid(table))
		return files;
	SPI_connect();
	select_recorded(table, ledger_entries(files));
	for (uint64 row = 0; row < SPI_processed; row++)
	{
		int index = pg_strtoint32(recorded_value(row, 1)) - 1;
		const FileEntry *file = list_nth(files, index);

		/* The stamp spares a nightly run the reading of all earlier nights' files. */
		if (!names_equal(file->stamp, recorded_value(row, 4)) &&
			strcmp(input_hash_file(file), recorded_value(row, 3)) != 0)
			ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
							errmsg("file \"%s\" has changed since it was loaded", file->path),
							errhint("To load it again, delete its old rows, and its entry in %s.",
									table_sql_name(table))));
		loaded[index] = true;
	}
	SPI_finish();

	foreach(cell, files)
	{
		if (!loaded[foreach_current_index(cell)])
			pending = lappend(pending, lfirst(cell));
	}
	return pending;
}

void
ledger_record(const RangeVar *name, const char *entries)
{
	Oid table = open_for_writing(name);

	SPI_connect();
	select_recorded(table, entries);
	if (SPI_processed > 0)
		ereport(ERROR,
				(errcode(ERRCODE_UNIQUE_VIOLATION),
				 errmsg("file \"%s\" has been loaded since this run read it", recorded_value(0, 2)),
				 errhint("Run the flow again. Two steps that read the same file need a "
						 "ledger each.")));
	execute_on_entries(
		psprintf("INSERT INTO %s (path, size, hash, stamp, loaded_at) "
				 "SELECT path, size, hash, stamp, pg_catalog.now() FROM " ENTRIES_SQL,
				 table_sql_name(table)),
		entries);
	SPI_finish();
}
