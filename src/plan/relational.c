/*
 * relational.c
 *		The steps that are one clause of a SELECT.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "core/convert.h"
#include "core/table.h"
#include "plan/raw.h"
#include "plan/scope.h"

/* It would not see the rows that it seems to follow. */
static void
refuse_reading_upstream_output(const FlowPlan *plan, const Step *step, const Rowset *rows)
{
	Footprint reads = {.relations = rows->table ? list_make1_oid(rows->table_oid) : NIL};
	List *outputs = flow_steps_upstream(plan->flow, step, STEP_OUTPUT);
	ListCell *cell;

	if (outputs != NIL && rows->query != NULL)
		footprint_add(&reads, (Node *) rows->query);
	foreach(cell, outputs)
	{
		const Step *output = lfirst(cell);
		Oid table = table_find(fragment_table_name("target", output->output.target));

		if (OidIsValid(table) && footprint_reads_table(&reads, table))
			ereport(
				ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("step \"%s\" would not see the rows that step \"%s\" writes to %s",
						step->name, output->name, output->output.target),
				 errhint("Run the rest as a second flow, or move this step before the output.")));
	}
}

static Rowset *
plan_table(FlowPlan *plan, const Step *step)
{
	Rowset *rows = rowset_of_table((RangeVar *) step->source, NULL);

	rows->report = report_of(plan, step);
	rowset_qualify(plan, rows, rows->table->relname);

	/* An operator that may reject a row needs the whole of it. */
	if (plan->run->rejects != NULL && step->kind == STEP_SOURCE)
		rowset_query(plan, rows);
	return rows;
}

/* The step's own source, or the one that it joins. */
Rowset *
plan_source(FlowPlan *plan, const Step *step)
{
	Rowset *rows =
		IsA(step->source, RangeVar)
			? plan_table(plan, step)
			: scope_run_select(scope_create(plan, step, NULL, NULL), (SelectStmt *) step->source);

	refuse_reading_upstream_output(plan, step, rows);
	return rows;
}

Rowset *
plan_filter(FlowPlan *plan, const Step *step, Rowset *rows)
{
	Scope *scope = scope_create(plan, step, rows, NULL);
	SelectStmt *select = scope_select(scope, scope_targets(scope, 0, true));

	select->whereClause = step->condition;
	return scope_run_select(scope, select);
}

Rowset *
plan_select(FlowPlan *plan, const Step *step, Rowset *rows)
{
	Scope *scope = scope_create(plan, step, rows, NULL);

	return scope_run_select(scope, scope_select(scope, scope_expand_stars(scope, step->columns)));
}

/* The names of the derived columns; no types yet. */
static Shape *
derived_names(const List *targets)
{
	Shape *names = shape_create();
	ListCell *cell;

	foreach(cell, targets)
	{
		const char *name = raw_target_name(lfirst(cell));

		if (strcmp(name, NO_NAME) == 0)
			ereport(ERROR,
					(errcode(ERRCODE_INVALID_COLUMN_DEFINITION),
					 errmsg("derived column %d has no name", foreach_current_index(cell) + 1),
					 errhint("Name it with AS.")));
		shape_add(names, name, InvalidOid, -1, InvalidOid);
	}
	shape_require_distinct_names(names);
	return names;
}

/* The server would ask for a GROUP BY, or make one row of all if every column is replaced. */
static void
refuse_aggregates(Scope *scope, List *derived)
{
	ListCell *cell;

	foreach(cell, scope_analyze_ungrouped(scope, derived)->targetList)
	{
		const TargetEntry *target = lfirst(cell);

		if (contain_aggs_of_level((Node *) target->expr, 0))
			ereport(ERROR,
					(errcode(ERRCODE_GROUPING_ERROR),
					 errmsg("derived column \"%s\" cannot hold an aggregate", target->resname),
					 errhint("For one row for each key, use etl.step_group. For a total beside "
							 "each row, add OVER () or OVER (PARTITION BY key).")));
	}
}

/* A replaced column keeps its place, and its old value stays within reach of a qualifier. */
Rowset *
plan_derive(FlowPlan *plan, const Step *step, Rowset *rows)
{
	const Shape *shape = rows->shape;
	Scope *scope = scope_create(plan, step, rows, NULL);
	List *derived = scope_expand_stars(scope, step->columns);
	const int *replaced = shape_match(derived_names(derived), shape);
	List *targets = scope_targets(scope, 0, true);
	List *added = NIL;
	List *hidden = NIL;
	ListCell *cell;

	refuse_aggregates(scope, derived);
	foreach(cell, derived)
	{
		ResTarget *target = lfirst(cell);
		int column = replaced[foreach_current_index(cell)];

		if (column == NO_COLUMN)
		{
			added = lappend(added, target);
			continue;
		}
		for (int i = 0; i < shape->ncolumns; i++)
		{
			if (shape->columns[i].hidden ||
				strcmp(shape->columns[i].name, shape->columns[column].name) != 0)
				continue;
			hidden = scope_hide_if_mentioned(scope, 0, i, hidden);
			lfirst(list_nth_cell(targets, i)) =
				i == column ? named_target(target->val, shape->columns[i].name) : NULL;
		}
	}
	while (list_member_ptr(targets, NULL))
		targets = list_delete_ptr(targets, NULL);
	return scope_run_select(scope,
							scope_select(scope, list_concat(list_concat(targets, added), hidden)));
}

Rowset *
plan_group(FlowPlan *plan, const Step *step, Rowset *rows)
{
	Scope *scope = scope_create(plan, step, rows, NULL);
	List *keys = scope_expand_stars(scope, step->keys);
	SelectStmt *select =
		scope_select(scope, list_concat_copy(keys, scope_expand_stars(scope, step->columns)));

	select->groupClause = raw_positions(0, list_length(keys));

	/* One row, even with no aggregate.  GROUP BY () would rule out partial aggregation. */
	if (keys == NIL)
		select->havingClause = raw_boolean(true);
	return scope_run_select(scope, select);
}

Rowset *
plan_distinct(FlowPlan *plan, const Step *step, Rowset *rows)
{
	Scope *scope = scope_create(plan, step, rows, NULL);
	SelectStmt *select = scope_select(scope, scope_targets(scope, 0, step->keys != NIL));
	ListCell *cell;

	if (step->keys == NIL)
	{
		select->distinctClause = list_make1(NULL);
		return scope_run_select(scope, select);
	}
	select->distinctClause = raw_values(scope_expand_stars(scope, step->keys));
	foreach(cell, select->distinctClause)
		select->sortClause = lappend(select->sortClause, raw_sort_by(lfirst(cell)));
	select->sortClause = list_concat(select->sortClause, step->order_by);

	/* The other columns break ties, so that the input's order cannot choose the row. */
	for (int i = 0; i < rows->shape->ncolumns; i++)
	{
		Oid type = rows->shape->columns[i].type;
		Node *value = scope_column(scope, 0, i);

		if (type == RECORDOID || !OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr))
			value = raw_cast(value, TEXTOID);
		select->sortClause = lappend(select->sortClause, raw_sort_by(value));
	}
	return scope_run_select(scope, select);
}

Rowset *
plan_sort(FlowPlan *plan, const Step *step, Rowset *rows)
{
	Scope *scope = scope_create(plan, step, rows, NULL);
	SelectStmt *select = scope_select(scope, scope_targets(scope, 0, true));

	select->sortClause = step->order_by;
	return scope_run_select(scope, select);
}

/* What a bare literal is read as, beside that column.  A cast to a domain could cut it short. */
static Oid
literal_type(const Column *other)
{
	return getBaseType(other->type);
}

/* A column that only one side has is NULL in the other's rows. */
Rowset *
plan_union(FlowPlan *plan, const Step *step, Rowset *rows, Rowset *side)
{
	Scope *scope = scope_create(plan, step, rowset_visible(plan, rows), rowset_visible(plan, side));
	const Shape *left = scope->inputs[0]->shape;
	const Shape *right = scope->inputs[1]->shape;
	const int *partners = shape_match(left, right);
	bool *is_taken = palloc0_array(bool, right->ncolumns);
	SelectStmt *both = makeNode(SelectStmt);

	both->op = SETOP_UNION;
	both->all = true;
	both->larg = scope_select(scope, scope_targets(scope, 0, false));
	both->rarg = makeNode(SelectStmt);
	both->rarg->fromClause = list_make1(scope_from(scope, 1));
	for (int i = 0; i < left->ncolumns; i++)
	{
		Node *value = partners[i] == NO_COLUMN ? raw_null() : scope_column(scope, 1, partners[i]);

		if (partners[i] != NO_COLUMN)
		{
			const Column *first = &left->columns[i];
			const Column *second = &right->columns[partners[i]];
			ResTarget *target = list_nth(both->larg->targetList, i);

			is_taken[partners[i]] = true;
			if (first->untyped && second->type != TEXTOID)
				target->val = raw_cast(target->val, literal_type(second));
			else if (second->untyped && first->type != TEXTOID)
				value = raw_cast(value, literal_type(first));
			else
				(void) widen_types(first, second, "Cast one of them before the union.");
		}
		both->rarg->targetList = lappend(both->rarg->targetList, named_target(value, NULL));
	}
	for (int i = 0; i < right->ncolumns; i++)
	{
		if (is_taken[i])
			continue;
		both->larg->targetList =
			lappend(both->larg->targetList, named_target(raw_null(), right->columns[i].name));
		both->rarg->targetList = lappend(both->rarg->targetList, scope_target(scope, 1, i));
	}
	return scope_run_select(scope, both);
}
