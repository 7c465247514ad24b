/*
 * debugger.c
 *		etl.run_to, etl.resume and etl.stop.
 *
 * Pausing and then resuming writes what one run would.  So the ledger's entries
 * and the rejects wait with the steps' rows, and are written by etl.resume.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "funcapi.h"

#include "api/call.h"
#include "api/pause.h"
#include "core/names.h"
#include "core/rejects.h"
#include "core/table_ddl.h"

PG_FUNCTION_INFO_V1(etl_run_to);
PG_FUNCTION_INFO_V1(etl_resume);
PG_FUNCTION_INFO_V1(etl_stop);

typedef struct Debugger
{
	Keeper keeper;
	Pause *pause;
} Debugger;

static bool
is_named(const char *table, const char *name)
{
	return table != NULL && strcmp(fragment_table_name("table", table)->relname, name) == 0;
}

/* A temporary table would hide its namesake from the flow, even one that is yet to be created. */
static bool
is_name_taken(const FlowPlan *plan, const char *name)
{
	ListCell *cell;

	foreach(cell, plan->flow->all_steps)
	{
		const Step *step = lfirst(cell);
		const RangeVar *ledger = step->kind == STEP_FILES ? files_step_ledger(step->files) : NULL;

		if ((step->kind == STEP_OUTPUT && is_named(step->output.target, name)) ||
			(ledger != NULL && strcmp(ledger->relname, name) == 0))
			return true;
	}
	return is_named(plan->reject_table, name) || OidIsValid(RelnameGetRelid(name));
}

static void
require_free_name(const FlowPlan *plan, const char *step, const char *hint)
{
	const char *name = pause_table(step)->relname;

	if (is_name_taken(plan, name))
		ereport(ERROR,
				(errcode(ERRCODE_DUPLICATE_TABLE),
				 errmsg("cannot keep rows in \"%s\", because another table has that name", name),
				 errhint("%s", hint)));
}

/* A table cannot have two columns of one name, or one called xmin. */
static const char *
kept_name(const Shape *shape, int index)
{
	const char *name = column_distinct_name(shape, index);

	return SystemAttributeByName(name) ? psprintf("%s (%d)", name, index + 1) : name;
}

static void
keep_rows(Keeper *self, FlowPlan *plan, const Step *step, Rowset *rows)
{
	Pause *pause = ((Debugger *) self)->pause;
	const RangeVar *name = pause_table(step->name);
	Destination destination = {.columns = shape_create()};
	StepReport *writing = palloc0(sizeof(StepReport));
	KeptRows *kept = palloc(sizeof(KeptRows));
	int *positions = palloc_array(int, rows->shape->ncolumns);

	require_free_name(plan, step->name, "Give the step another name.");

	/* An origin means nothing outside its run. */
	*kept = (KeptRows){step->name, shape_create()};
	for (int i = 0; i < rows->shape->ncolumns; i++)
	{
		if (rows->shape->columns[i].is_origin)
			continue;
		positions[kept->shape->ncolumns] = i;
		shape_add_copy(kept->shape, &rows->shape->columns[i]);
	}
	for (int i = 0; i < kept->shape->ncolumns; i++)
	{
		const Column *column = &kept->shape->columns[i];

		shape_add(destination.columns, kept_name(kept->shape, i), column->type, column->typmod,
				  column->collation);
	}
	pause->kept = lappend(pause->kept, kept);

	destination.table = table_find_or_create(name, destination.columns, NIL, &destination.is_new);
	plan->reports[step->number]->target = name->relname;
	writing->step = step->name;
	rowset_feed(plan, rowset_convert(plan, writing, rows, destination.columns, positions),
				outputs_add(plan->outputs, writing, &destination));
}

Datum
etl_run_to(PG_FUNCTION_ARGS)
{
	Pause pause = {flow_argument(fcinfo, 0), jsonb_argument(fcinfo, 2)};
	Debugger debugger = {{keep_rows, NULL, "pg_temp.etl_" KEPT_REJECTS}, &pause};
	const char *upto = required_text_argument(fcinfo, 1, "upto");
	Call call;
	FlowPlan *plan;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	plan = call_begin(&call, pause.flow, pause.params, GOAL_KEEP);
	plan->upto = flow_find_step(plan->flow, upto);
	plan->keeper = &debugger.keeper;
	read_reject_arguments(plan, fcinfo, 3);
	pause_forget();
	if (plan->reject_table != NULL)
		require_free_name(plan, KEPT_REJECTS, "Rename that table.");
	plan_flow(plan, NULL);
	plan_execute(plan);

	run_enter(call.run, NULL);
	foreach(cell, pause.kept)
	{
		KeptRows *kept = lfirst(cell);
		Source *files = plan->file_sources[flow_find_step(plan->flow, kept->step)->number];

		kept->unrecorded = files ? files_source_unrecorded(files) : NULL;
	}
	pause.reject_table = plan->reject_table;
	pause.max_rejects = call.run->max_rejects;
	pause.nrejects = call.run->nrejects;
	pause_write(&pause);
	return_reports(fcinfo, plan);
	call_end(&call);
	return (Datum) 0;
}

/* The table's rows, with what the pause remembers of their columns. */
static Rowset *
read_kept_rows(FlowPlan *plan, const KeptRows *kept, StepReport *report)
{
	Rowset *rows;
	Shape *shape = shape_create();

	run_enter(plan->run, report);
	rows = rowset_of_table(pause_table(kept->step), kept->step);
	rows->report = report;
	rowset_query(plan, rows);
	for (int i = 0; i < Max(rows->shape->ncolumns, kept->shape->ncolumns); i++)
	{
		const Column *stored = &rows->shape->columns[i];
		Column *column;

		if (rows->shape->ncolumns != kept->shape->ncolumns ||
			strcmp(kept_name(kept->shape, i), stored->name) != 0)
			ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
							errmsg("the columns of table \"%s\" have changed since etl.run_to",
								   pause_table(kept->step)->relname),
							errhint("Change only its rows, or call etl.run_to again.")));
		column = shape_add_copy(shape, &kept->shape->columns[i]);
		column->type = stored->type;
		column->typmod = stored->typmod;
		column->collation = stored->collation;
		column->untyped &= stored->type == TEXTOID;
	}
	rows->shape = shape;
	return rows;
}

static Rowset *
recall_rows(Keeper *self, FlowPlan *plan, const Step *step)
{
	StepReport *report = plan->reports[step->number];
	ListCell *cell;

	foreach(cell, ((Debugger *) self)->pause->kept)
	{
		const KeptRows *kept = lfirst(cell);

		if (strcmp(kept->step, step->name) != 0)
			continue;
		run_note(plan->run, report, psprintf("from %s", pause_table(step->name)->relname));
		return read_kept_rows(plan, kept, report);
	}
	return NULL;
}

/* Send the rejects from before the pause on to the run's reject table. */
static void
recall_rejects(FlowPlan *plan)
{
	KeptRows kept = {KEPT_REJECTS, rejects_shape()};
	StepReport *reading = palloc0(sizeof(StepReport));

	reading->step = KEPT_REJECTS;
	rowset_feed(
		plan, rowset_convert(plan, reading, read_kept_rows(plan, &kept, reading), kept.shape, NULL),
		plan->run->rejects);
}

Datum
etl_resume(PG_FUNCTION_ARGS)
{
	Pause *pause = pause_read();
	Debugger debugger = {{NULL, recall_rows}, pause};
	Call call;
	FlowPlan *plan;
	ListCell *cell;

	if (pause == NULL)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("no flow is paused"), errhint("Pause one with etl.run_to.")));
	InitMaterializedSRF(fcinfo, 0);
	plan = call_begin(&call, pause->flow, pause->params, GOAL_WRITE);
	plan->keeper = &debugger.keeper;
	plan->reject_table = pause->reject_table;
	call.run->max_rejects = pause->max_rejects;
	call.run->nrejects = pause->nrejects;
	read_reject_arguments(plan, fcinfo, 0);
	foreach(cell, pause->kept)
	{
		const KeptRows *kept = lfirst(cell);
		const Step *step = flow_find_step(plan->flow, kept->step);

		if (step->kind == STEP_FILES)
			files_step_record(step->files, kept->unrecorded);
	}
	plan_flow(plan, NULL);
	if (pause->reject_table != NULL)
		recall_rejects(plan);
	plan_execute(plan);
	return_reports(fcinfo, plan);
	call_end(&call);
	pause_forget();
	return (Datum) 0;
}

Datum
etl_stop(PG_FUNCTION_ARGS)
{
	pause_forget();
	PG_RETURN_VOID();
}
