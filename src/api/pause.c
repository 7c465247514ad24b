/*
 * pause.c
 *		What etl.run_to leaves behind for etl.resume.
 *
 * All of it is in temporary tables, so it follows commits and rollbacks: one
 * table for each step's rows, and one that holds a Pause as a jsonb value.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/syscache.h"

#include "api/pause.h"
#include "core/execute.h"
#include "core/names.h"
#include "core/table.h"
#include "core/table_ddl.h"

#define PAUSE_TABLE "etl paused flow"

static RangeVar *
temporary_table(const char *name)
{
	return makeRangeVar("pg_temp", pstrdup(name), -1);
}

/* The table that holds a step's rows. */
RangeVar *
pause_table(const char *step)
{
	return temporary_table(name_shorten(psprintf("etl_%s", step)));
}

static void
drop_if_exists(const RangeVar *name)
{
	Oid table = table_find(name);

	if (OidIsValid(table))
		execute_sql(psprintf("DROP TABLE %s", table_sql_name(table)));
}

static Options *
read_stored(void)
{
	Oid table = table_find(temporary_table(PAUSE_TABLE));
	HeapTuple description;
	Datum pause = 0;
	bool isnull = true;
	Oid owner;

	if (!OidIsValid(table))
		return NULL;

	/* Whoever wrote that table chose the SQL that resuming runs. */
	description = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
	owner = ((Form_pg_class) GETSTRUCT(description))->relowner;
	if (owner != GetUserId())
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("the paused flow belongs to role \"%s\"",
							   GetUserNameFromId(owner, false))));

	SPI_connect();
	SPI_execute(psprintf("SELECT pause::pg_catalog.jsonb FROM %s", table_sql_name(table)), false,
				1);
	if (SPI_processed == 1)
		pause = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &isnull);
	if (!isnull)
		pause = SPI_datumTransfer(PointerGetDatum(PG_DETOAST_DATUM(pause)), false, -1);
	SPI_finish();
	return isnull ? NULL : options_from_jsonb(DatumGetJsonbP(pause));
}

static char *
json_string(const char *text)
{
	StringInfoData json;

	if (text == NULL)
		return "null";
	initStringInfo(&json);
	escape_json(&json, text);
	return json.data;
}

static char *
json_value(Jsonb *value)
{
	return value ? JsonbToCString(NULL, &value->root, VARSIZE(value)) : "null";
}

/* What a table cannot tell of a column. */
static char *
describe_column(const Column *column)
{
	List *qualifiers = NIL;
	ListCell *cell;

	foreach(cell, column->qualifiers)
		qualifiers = lappend(qualifiers, json_string(lfirst(cell)));
	return psprintf(
		"{\"name\": %s, \"hidden\": %s, \"untyped\": %s, \"comment\": %s, \"qualifiers\": [%s]}",
		json_string(column->name), column->hidden ? "true" : "false",
		column->untyped ? "true" : "false", json_string(column->comment),
		names_join(qualifiers, ", "));
}

static char *
describe_kept(const KeptRows *kept)
{
	List *columns = NIL;

	for (int i = 0; i < kept->shape->ncolumns; i++)
		columns = lappend(columns, describe_column(&kept->shape->columns[i]));
	return psprintf("{\"step\": %s, \"unrecorded\": %s, \"columns\": [%s]}",
					json_string(kept->step), json_string(kept->unrecorded),
					names_join(columns, ", "));
}

void
pause_write(const Pause *pause)
{
	Shape *shape = shape_create();
	List *kept = NIL;
	ListCell *cell;
	bool created;
	char *json;

	foreach(cell, pause->kept)
		kept = lappend(kept, describe_kept(lfirst(cell)));
	json = psprintf("{\"flow\": %s, \"params\": %s, \"kept\": [%s], \"reject_table\": %s, "
					"\"max_rejects\": \"%lld\", \"nrejects\": \"%lld\"}",
					json_value(pause->flow), json_value(pause->params), names_join(kept, ", "),
					json_string(pause->reject_table), (long long) pause->max_rejects,
					(long long) pause->nrejects);
	shape_add(shape, "pause", JSONBOID, -1, InvalidOid);
	execute_sql(psprintf(
		"INSERT INTO %s VALUES (%s)",
		table_sql_name(table_find_or_create(temporary_table(PAUSE_TABLE), shape, NIL, &created)),
		quote_literal_cstr(json)));
}

static KeptRows *
read_kept(Options *stored)
{
	KeptRows *kept = palloc(sizeof(KeptRows));
	ListCell *cell;

	*kept = (KeptRows){option_required_text(stored, "step"), shape_create(),
					   option_text(stored, "unrecorded")};
	foreach(cell, option_objects(stored, "columns"))
	{
		Options *described = lfirst(cell);
		Column column = {.name = option_required_text(described, "name"),
						 .qualifiers = option_texts(described, "qualifiers"),
						 .hidden = option_bool(described, "hidden", false),
						 .untyped = option_bool(described, "untyped", false),
						 .comment = option_text(described, "comment")};

		if (list_member_ptr(column.qualifiers, NULL))
			options_damaged("A qualifier is null.");
		shape_add_copy(kept->shape, &column);
	}
	return kept;
}

static Jsonb *
member_as_jsonb(Options *object, const char *key)
{
	return option_is_set(object, key)
			   ? JsonbValueToJsonb(getKeyJsonValueFromContainer(object, key, strlen(key), NULL))
			   : NULL;
}

/* NULL if no flow is paused. */
Pause *
pause_read(void)
{
	Options *stored = read_stored();
	Pause *pause;
	ListCell *cell;

	if (stored == NULL || !option_is_set(stored, "flow"))
		return NULL;
	pause = palloc0(sizeof(Pause));
	pause->flow = member_as_jsonb(stored, "flow");
	pause->params = member_as_jsonb(stored, "params");
	pause->reject_table = option_text(stored, "reject_table");
	pause->max_rejects = strtoi64(option_required_text(stored, "max_rejects"), NULL, 10);
	pause->nrejects = strtoi64(option_required_text(stored, "nrejects"), NULL, 10);
	foreach(cell, option_objects(stored, "kept"))
		pause->kept = lappend(pause->kept, read_kept(lfirst(cell)));
	return pause;
}

void
pause_forget(void)
{
	Options *stored = read_stored();
	ListCell *cell;

	foreach(cell, stored ? option_objects(stored, "kept") : NIL)
		drop_if_exists(pause_table(option_required_text(lfirst(cell), "step")));
	if (stored != NULL && option_is_set(stored, "reject_table"))
		drop_if_exists(pause_table(KEPT_REJECTS));
	drop_if_exists(temporary_table(PAUSE_TABLE));
}
