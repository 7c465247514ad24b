/*
 * debugger.c
 *		etl.run_to, etl.resume and etl.stop.
 *
 * All state is in temporary tables, so it follows commits and rollbacks: one
 * table for each step's rows, and one that describes the pause.  That one
 * holds a single jsonb value:
 *
 *		{flow, params, kept: [{step, unrecorded, columns: [{name, hidden, ...}]}]}
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/syscache.h"

#include "api/run.h"
#include "core/execute.h"
#include "core/names.h"
#include "core/table.h"
#include "core/table_ddl.h"

PG_FUNCTION_INFO_V1(etl_run_to);
PG_FUNCTION_INFO_V1(etl_resume);
PG_FUNCTION_INFO_V1(etl_stop);

#define PAUSE_TABLE "etl paused flow"

typedef struct Debugger
{
	Keeper keeper;
	List *steps; /* run_to: those kept, with their shapes */
	List *shapes;
	List *kept; /* resume: the Options of each */
} Debugger;

static RangeVar *
temporary_table(const char *name)
{
	return makeRangeVar("pg_temp", pstrdup(name), -1);
}

static RangeVar *
table_of_step(const char *step)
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

/* NULL if no flow is paused. */
static Options *
read_pause(void)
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

static void
forget_pause(void)
{
	Options *pause = read_pause();
	ListCell *cell;

	foreach(cell, pause ? option_objects(pause, "kept") : NIL)
		drop_if_exists(table_of_step(option_required_text(lfirst(cell), "step")));
	drop_if_exists(temporary_table(PAUSE_TABLE));
}

/* A temporary table would hide its namesake from the flow, even one that an output has yet to
 * create. */
static bool
is_name_taken(const Flow *flow, const char *name)
{
	ListCell *cell;

	foreach(cell, flow->all_steps)
	{
		const Step *step = lfirst(cell);

		if (step->kind == STEP_OUTPUT &&
			strcmp(fragment_table_name("target", step->output.target)->relname, name) == 0)
			return true;
	}
	return OidIsValid(RelnameGetRelid(name));
}

static Consumer *
keep_rows(Keeper *self, FlowPlan *plan, const Step *step, const Shape *shape)
{
	Debugger *debugger = (Debugger *) self;
	const RangeVar *name = table_of_step(step->name);
	Destination destination = {.columns = shape_from_descriptor(shape_descriptor(shape))};
	StepReport *writing = palloc0(sizeof(StepReport));

	if (is_name_taken(plan->flow, name->relname))
		ereport(
			ERROR,
			(errcode(ERRCODE_DUPLICATE_TABLE),
			 errmsg("cannot keep the step's rows in \"%s\", because another table has that name",
					name->relname),
			 errhint("Give the step another name.")));
	destination.table = table_find_or_create(name, destination.columns, NIL, &destination.is_new);
	plan->reports[step->number]->target = name->relname;
	writing->step = step->name;
	debugger->steps = lappend(debugger->steps, unconstify(Step *, step));
	debugger->shapes = lappend(debugger->shapes, unconstify(Shape *, shape));
	return outputs_add(plan->outputs, writing, &destination);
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

static void
write_pause(const Debugger *debugger, const FlowPlan *plan)
{
	Shape *pause = shape_create();
	List *kept = NIL;
	bool created;

	for (int i = 0; i < list_length(debugger->steps); i++)
	{
		const Step *step = list_nth(debugger->steps, i);
		const Shape *shape = list_nth(debugger->shapes, i);
		Source *files = plan->file_sources[step->number];
		List *columns = NIL;

		for (int column = 0; column < shape->ncolumns; column++)
			columns = lappend(columns, describe_column(&shape->columns[column]));
		kept = lappend(kept, psprintf("{\"step\": %s, \"unrecorded\": %s, \"columns\": [%s]}",
									  json_string(step->name),
									  json_string(files ? files_source_unrecorded(files) : NULL),
									  names_join(columns, ", ")));
	}
	shape_add(pause, "pause", JSONBOID, -1, InvalidOid);
	execute_sql(psprintf(
		"INSERT INTO %s VALUES (%s)",
		table_sql_name(table_find_or_create(temporary_table(PAUSE_TABLE), pause, NIL, &created)),
		quote_literal_cstr(psprintf("{\"flow\": %s, \"params\": %s, \"kept\": [%s]}",
									json_value(plan->flow->value), json_value(plan->run->params),
									names_join(kept, ", ")))));
}

Datum
etl_run_to(PG_FUNCTION_ARGS)
{
	Debugger debugger = {{keep_rows, NULL}};
	const char *upto = required_text_argument(fcinfo, 1, "upto");
	Call call;
	FlowPlan *plan;

	InitMaterializedSRF(fcinfo, 0);
	plan = call_begin(&call, flow_argument(fcinfo, 0), jsonb_argument(fcinfo, 2), GOAL_KEEP);
	plan->upto = flow_find_step(plan->flow, upto);
	plan->keeper = &debugger.keeper;
	forget_pause();
	plan_flow(plan, NULL);
	plan_execute(plan);
	run_enter(call.run, NULL);
	write_pause(&debugger, plan);
	return_reports(fcinfo, plan);
	call_end(&call);
	return (Datum) 0;
}

/* The table's columns, with what the pause remembers of them. */
static void
restore_columns(Rowset *rows, const List *columns, const Step *step)
{
	Shape *shape = shape_create();

	for (int i = 0; i < rows->shape->ncolumns && i < list_length(columns); i++)
	{
		Options *described = list_nth(columns, i);
		Column *column = shape_add_copy(shape, &rows->shape->columns[i]);

		column->name = option_required_text(described, "name");
		column->hidden = option_bool(described, "hidden", false);
		column->untyped = option_bool(described, "untyped", false) && column->type == TEXTOID;
		column->comment = option_text(described, "comment");
		column->qualifiers = option_texts(described, "qualifiers");
		if (list_member_ptr(column->qualifiers, NULL))
			options_damaged("A qualifier is null.");
	}
	for (int i = 0; i < Max(rows->shape->ncolumns, list_length(columns)); i++)
	{
		if (i >= shape->ncolumns ||
			strcmp(column_distinct_name(shape, i), rows->shape->columns[i].name) != 0)
			ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
							errmsg("the columns of table \"%s\" have changed since etl.run_to",
								   table_of_step(step->name)->relname),
							errhint("Change only its rows, or call etl.run_to again.")));
	}
	rows->shape = shape;
}

static Rowset *
recall_rows(Keeper *self, FlowPlan *plan, const Step *step)
{
	ListCell *cell;

	foreach(cell, ((Debugger *) self)->kept)
	{
		Rowset *rows;

		if (strcmp(option_required_text(lfirst(cell), "step"), step->name) != 0)
			continue;
		run_enter(plan->run, plan->reports[step->number]);
		rows = rowset_of_table(table_of_step(step->name), step->name);
		rows->report = plan->reports[step->number];
		rowset_query(plan, rows);
		restore_columns(rows, option_objects(lfirst(cell), "columns"), step);
		run_note(plan->run, rows->report, psprintf("from %s", table_of_step(step->name)->relname));
		return rows;
	}
	return NULL;
}

static Jsonb *
member_as_jsonb(Options *object, const char *key)
{
	return option_is_set(object, key)
			   ? JsonbValueToJsonb(getKeyJsonValueFromContainer(object, key, strlen(key), NULL))
			   : NULL;
}

Datum
etl_resume(PG_FUNCTION_ARGS)
{
	Debugger debugger = {{NULL, recall_rows}};
	Options *pause = read_pause();
	Call call;
	FlowPlan *plan;
	ListCell *cell;

	if (pause == NULL || !option_is_set(pause, "flow"))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("no flow is paused"), errhint("Pause one with etl.run_to.")));
	InitMaterializedSRF(fcinfo, 0);
	plan = call_begin(&call, member_as_jsonb(pause, "flow"), member_as_jsonb(pause, "params"),
					  GOAL_WRITE);
	plan->keeper = &debugger.keeper;
	read_reject_arguments(plan, fcinfo, 0);
	debugger.kept = option_objects(pause, "kept");
	foreach(cell, debugger.kept)
	{
		const Step *step = flow_find_step(plan->flow, option_required_text(lfirst(cell), "step"));
		const char *unrecorded = option_text(lfirst(cell), "unrecorded");

		if (step->kind == STEP_FILES && unrecorded != NULL)
			files_step_record(step->files, unrecorded);
	}
	plan_flow(plan, NULL);
	plan_execute(plan);
	return_reports(fcinfo, plan);
	call_end(&call);
	forget_pause();
	return (Datum) 0;
}

Datum
etl_stop(PG_FUNCTION_ARGS)
{
	forget_pause();
	PG_RETURN_VOID();
}
