/*
 * output_step.c
 *		Planning an output: its table, its columns and its key.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "core/evaluator.h"
#include "core/names.h"
#include "core/rejects.h"
#include "core/table.h"
#include "core/table_ddl.h"
#include "core/table_lock.h"
#include "plan/steps.h"

static RangeVar *
target_name(const OutputArguments *output)
{
	return fragment_table_name("target", output->target);
}

/* Does what it writes depend on what other runs write? */
static bool
needs_turn(const OutputArguments *output)
{
	return output->mode != MODE_APPEND || output->add_columns;
}

/*
 * Wait for other runs before anything is locked or read.  Taking the turns in
 * one order keeps two flows from waiting for each other.
 */
void
plan_take_turns(FlowPlan *plan)
{
	List *tables = NIL;
	List *truncated = NIL;
	ListCell *cell;

	foreach(cell, plan->flow->all_steps)
	{
		const Step *step = lfirst(cell);
		RangeVar *name;

		if (step->kind != STEP_OUTPUT)
			continue;
		run_enter(plan->run, report_of(plan, step));
		name = target_name(&step->output);
		if (needs_turn(&step->output))
			tables = lappend_oid(tables, RangeVarGetRelid(name, NoLock, true));
		if (step->output.mode == MODE_TRUNCATE)
			truncated = lappend(truncated, name);
	}
	run_enter(plan->run, NULL);
	list_sort(tables, list_oid_cmp);
	foreach(cell, tables)
	{
		if (OidIsValid(lfirst_oid(cell)))
			table_take_turn(lfirst_oid(cell));
	}

	/* Rows that others added while the sources were read would be truncated unread. */
	foreach(cell, truncated)
		table_lock_for_truncate(lfirst(cell));
}

/* The writable columns of the table that an output sends unmapped rows to, or NULL. */
const Shape *
plan_target_shape(const Step *step)
{
	const Shape *all;
	Shape *writable;
	Oid table;

	if (step == NULL || step->kind != STEP_OUTPUT || step->has_columns)
		return NULL;
	table = RangeVarGetRelid(target_name(&step->output), AccessShareLock, true);
	if (!OidIsValid(table))
		return NULL;
	all = table_shape(table);
	writable = shape_create();
	for (int i = 0; i < all->ncolumns; i++)
	{
		if (!get_attgenerated(table, get_attnum(table, all->columns[i].name)))
			shape_add_copy(writable, &all->columns[i]);
	}
	return writable;
}

static int
key_column(const Shape *shape, const char *name)
{
	int column = shape_find(shape, name);

	if (column == NO_COLUMN)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg("the input has no key column \"%s\"", name),
						errdetail("Its columns are %s.", shape_list_names(shape))));
	return column;
}

/* The key's names as the shape spells them. */
static List *
given_key(const OutputArguments *output, const Shape *shape)
{
	List *names = NIL;

	for (int i = 0; output->key != NULL && i < output->key->ncolumns; i++)
		names = lappend(
			names, pstrdup(shape->columns[key_column(shape, output->key->columns[i].name)].name));
	return names;
}

static List *
primary_key(Oid table)
{
	Oid constraint;
	const Bitmapset *attributes = get_primary_key_attnos(table, true, &constraint);
	List *names = NIL;

	for (int i = bms_next_member(attributes, -1); i >= 0; i = bms_next_member(attributes, i))
		names = lappend(names, get_attname(table, i + FirstLowInvalidHeapAttributeNumber, false));
	return names;
}

static List *
key_positions(const OutputArguments *output, const Destination *destination)
{
	List *names =
		output->key ? given_key(output, destination->columns) : primary_key(destination->table);
	List *positions = NIL;
	ListCell *cell;

	if (names == NIL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("this mode needs a key, and %s has no primary key", output->target),
						errhint("Name the key's columns, as in key => 'id'.")));
	foreach(cell, names)
	{
		int position = key_column(destination->columns, lfirst(cell));
		const Column *column = &destination->columns->columns[position];

		if (!OidIsValid(lookup_type_cache(column->type, TYPECACHE_EQ_OPR)->eq_opr))
			ereport(
				ERROR,
				(errcode(ERRCODE_UNDEFINED_FUNCTION),
				 errmsg("column \"%s\" cannot be a key, because type %s has no equality operator",
						column->name, format_type_be(column->type))));
		positions = list_append_unique_int(positions, position);
	}
	return positions;
}

/* Find, create or widen the table.  Explaining only says what would be done. */
static Oid
prepare_table(FlowPlan *plan, const OutputArguments *output, StepReport *report, const Shape *shape,
			  bool *is_new)
{
	RangeVar *name = target_name(output);
	Oid table = table_find(name);
	int added;

	*is_new = false;
	if (!OidIsValid(table) && !output->create_missing)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation \"%s\" does not exist", output->target),
						errhint("Create it, or pass create_missing => true.")));
	if (plan->goal == GOAL_EXPLAIN)
		return table;
	if (!OidIsValid(table))
		table = table_find_or_create(name, shape, given_key(output, shape), is_new);
	if (needs_turn(output) && !table_take_turn_locked(table))
		return prepare_table(plan, output, report, shape, is_new);

	if (output->add_columns)
		evaluators_close_tables(plan->run);
	if (*is_new)
		run_note(plan->run, report, "created");
	else if (output->add_columns && (added = table_add_missing_columns(table, shape)) > 0)
		run_note(plan->run, report,
				 psprintf(added == 1 ? "%d column added" : "%d columns added", added));
	return table;
}

/*
 * Set the destination's columns, and return the rows converted to them.  A
 * column that the table lacks is an error with the given hint, if there is one.
 */
static Rowset *
match_columns(FlowPlan *plan, StepReport *report, Rowset *rows, Destination *destination,
			  const char *hint_for_missing)
{
	const Shape *table = table_shape(destination->table);
	const int *match = shape_match(rows->shape, table);
	int *sources = palloc_array(int, table->ncolumns);
	List *missing = NIL;

	for (int i = 0; i < table->ncolumns; i++)
		sources[i] = NO_COLUMN;
	for (int i = 0; i < rows->shape->ncolumns; i++)
	{
		if (match[i] != NO_COLUMN)
			sources[match[i]] = i;
		else
			missing = lappend(missing, psprintf("\"%s\"", rows->shape->columns[i].name));
	}
	if (missing != NIL && hint_for_missing != NULL)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN),
				 errmsg_plural("%s has no column %s", "%s has no columns %s", list_length(missing),
							   report->target, names_for_message(missing)),
				 errdetail("Its columns are %s.", shape_list_names(table)),
				 errhint("%s", hint_for_missing)));

	destination->columns = shape_create();
	for (int i = 0; i < table->ncolumns; i++)
	{
		if (sources[i] == NO_COLUMN)
			continue;
		sources[destination->columns->ncolumns] = sources[i];
		shape_add_copy(destination->columns, &table->columns[i]);
	}
	return rowset_convert(plan, report, rows, destination->columns, sources);
}

/* The rows must have been mapped already. */
void
plan_output(FlowPlan *plan, const Step *step, Rowset *rows)
{
	const OutputArguments *output = &step->output;
	StepReport *report = report_of(plan, step);
	Destination destination = {.mode = output->mode, .batch_size = output->batch_size};

	rows = rowset_visible(plan, rows);
	destination.table = prepare_table(plan, output, report, rows->shape, &destination.is_new);
	if (!OidIsValid(destination.table))
	{
		report->details = lappend(report->details, "Write: bulk insert into a new table");
		rowset_feed(plan, rows, &discarding_consumer);
		return;
	}
	rows = match_columns(
		plan, report, rows, &destination,
		output->add_columns
			? NULL
			: "Pass add_columns => true, or choose the columns with mapping in etl.step_output.");
	if (mode_uses_key(output->mode))
		destination.key = key_positions(output, &destination);
	rowset_feed(plan, rows, outputs_add(plan->outputs, report, &destination));
}

/* This comes first, because steps are planned differently when rows may be rejected. */
void
plan_reject_table(FlowPlan *plan, const char *name)
{
	OutputArguments output = {.target = name, .create_missing = true};
	StepReport *report = run_add_report(plan->run, "rejects", "rejects");
	Destination destination = {0};
	Consumer *entry = &discarding_consumer;
	Rowset *rows = rowset_of_outlet(rejects_shape(), &entry);

	report->target = name;
	run_enter(plan->run, report);
	destination.table = prepare_table(plan, &output, report, rows->shape, &destination.is_new);
	if (OidIsValid(destination.table))
	{
		rows = match_columns(plan, report, rows, &destination,
							 "For rejects, name a new table, or one that an earlier run created.");
		rowset_feed(plan, rows, outputs_add_log(plan->outputs, report, &destination));
	}
	plan->run->rejects = entry;
}
