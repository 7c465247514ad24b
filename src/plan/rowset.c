/*
 * rowset.c
 *		Moving rows between SQL and the engine.
 *
 * Rows leave SQL when their query becomes the source of a pipeline, and
 * re-enter it through a spool.  Pipelines run in the order in which they are
 * made here, so a spool is always full before the query that reads it starts.
 */
#include "postgres.h"

#include "catalog/namespace.h"

#include "core/convert.h"
#include "core/names.h"
#include "core/spool.h"
#include "core/table.h"
#include "operator/origin.h"
#include "operator/project.h"
#include "operator/relay.h"
#include "plan/raw.h"
#include "plan/scope.h"

Rowset *
rowset_of_table(RangeVar *table, const char *alias)
{
	Rowset *rows = palloc0(sizeof(Rowset));

	rows->table = table;
	rows->table_oid = RangeVarGetRelid(table, AccessShareLock, false);
	rows->shape = table_shape(rows->table_oid);
	rows->alias = alias;
	return rows;
}

Rowset *
rowset_of_outlet(Shape *shape, Consumer **outlet)
{
	Rowset *rows = palloc0(sizeof(Rowset));

	rows->shape = shape;
	rows->outlet = outlet;
	return rows;
}

static Pipeline *
add_pipeline(FlowPlan *plan, Source *source)
{
	Pipeline *pipeline = palloc0(sizeof(Pipeline));

	pipeline->source = source;
	pipeline->consumer = &discarding_consumer;
	plan->pipelines = lappend(plan->pipelines, pipeline);
	return pipeline;
}

Rowset *
rowset_of_source(FlowPlan *plan, Source *source)
{
	return rowset_of_outlet(source->shape, &add_pipeline(plan, source)->consumer);
}

/* The rows as a query, to which they are changed. */
Query *
rowset_query(FlowPlan *plan, Rowset *rows)
{
	if (rows->query == NULL)
	{
		Scope *scope = scope_create(plan, NULL, rows, NULL);
		Query *query = scope_analyze(scope, scope_select(scope, scope_targets(scope, 0, true)));

		*rows = *scope_fuse(scope, query, rows->shape);
	}
	return rows->query;
}

static int
origin_column(const Shape *shape)
{
	for (int i = 0; i < shape->ncolumns; i++)
	{
		if (shape->columns[i].is_origin)
			return i;
	}
	return NO_COLUMN;
}

/* Call before rows that may have come from files re-enter SQL. */
Rowset *
rowset_carry_origin(FlowPlan *plan, Rowset *rows)
{
	Shape *shape;
	Column *column;
	Consumer **outlet;

	if (plan->origin_files == NULL || rows->outlet == NULL ||
		origin_column(rows->shape) != NO_COLUMN)
		return rows;
	shape = shape_create();
	for (int i = 0; i < rows->shape->ncolumns; i++)
		shape_add_copy(shape, &rows->shape->columns[i]);
	column = shape_add(shape, "origin", INT8OID, -1, InvalidOid);
	column->hidden = column->is_origin = true;
	rowset_feed(plan, rows,
				origin_packer_create(plan->origin_files, rows->shape->ncolumns, &outlet));
	return rowset_continue(rows, shape, outlet);
}

/* Send the rows to the consumer.  Returns their source, if that is a new query. */
SqlSource *
rowset_feed(FlowPlan *plan, Rowset *rows, Consumer *consumer)
{
	Query *query;
	SqlSource *source;
	Pipeline *pipeline;

	if (rows->outlet != NULL)
	{
		*rows->outlet = consumer;
		return NULL;
	}
	if (origin_column(rows->shape) != NO_COLUMN)
		consumer = origin_unpacker_create(plan->origin_files, origin_column(rows->shape), consumer);
	query = rowset_query(plan, rows);
	source = sql_source_create(plan->run, rows->report, query, rows->shape, plan->spools);
	source->incremental = plan->incremental;
	pipeline = add_pipeline(plan, &source->source);
	pipeline->sql = source;
	pipeline->first_fused = rows->first_fused;
	pipeline->consumer = consumer;
	return source;
}

/* Change the rows so that a query can read them. */
void
rowset_make_relation(FlowPlan *plan, Rowset *rows)
{
	if (rows->outlet == NULL)
		return;
	if (plan->spools == NULL)
		plan->spools = create_queryEnv();
	rows->spool = spool_create(plan->run, rows->shape, psprintf("etl spool %d", ++plan->nspools));
	register_ENR(plan->spools, &rows->spool->relation);
	*rows->outlet = &rows->spool->consumer;
	rows->outlet = NULL;
}

/* The rows that come out of an operator which was put behind "rows". */
Rowset *
rowset_continue(const Rowset *rows, Shape *shape, Consumer **outlet)
{
	Rowset *next = rowset_of_outlet(shape, outlet);

	next->alias = rows->alias;
	next->report = rows->report;
	return next;
}

Rowset *
rowset_project(FlowPlan *plan, StepReport *report, Rowset *rows, Expr *condition, List *expressions,
			   Shape *shape)
{
	Consumer **outlet;

	rowset_feed(
		plan, rows,
		project_create(plan->run, report, rows->shape, condition, expressions, shape, &outlet));
	return rowset_continue(rows, shape, outlet);
}

/* Count the rows, or copy them to a branch, or both. */
Rowset *
rowset_relay(FlowPlan *plan, Rowset *rows, StepReport *counted, Consumer *branch)
{
	Relay *relay = relay_create(counted);

	if (branch != NULL)
		relay->branch = branch;
	rowset_feed(plan, rows, &relay->consumer);
	return rowset_continue(rows, rows->shape, &relay->next);
}

/* Rows of shape "to", converted as by INSERT from the given columns, or else from all in order. */
Rowset *
rowset_convert(FlowPlan *plan, StepReport *report, Rowset *rows, Shape *to, const int *columns)
{
	bool is_unchanged = to->ncolumns == rows->shape->ncolumns;
	List *expressions = NIL;

	for (int i = 0; i < to->ncolumns; i++)
	{
		int from = columns ? columns[i] : i;
		Expr *column = (Expr *) column_var(rows->shape, from);
		Expr *converted =
			convert_expression(column, &to->columns[i], rows->shape->columns[from].untyped);

		is_unchanged &= converted == column && from == i;
		expressions = lappend(expressions, converted);
	}
	return is_unchanged ? rows : rowset_project(plan, report, rows, NULL, expressions, to);
}

/* Without the hidden columns. */
Rowset *
rowset_unhidden(FlowPlan *plan, Rowset *rows)
{
	Scope *scope;

	if (shape_is_plain(rows->shape))
		return rows;
	scope = scope_create(plan, NULL, rows, NULL);
	return scope_run_select(scope, scope_select(scope, scope_targets(scope, 0, false)));
}

/* The same, with namesakes under the names that a query gives them. */
Rowset *
rowset_named_apart(FlowPlan *plan, Rowset *rows)
{
	Rowset *named = palloc(sizeof(Rowset));
	Shape *shape = shape_create();

	*named = *rowset_unhidden(plan, rows);
	for (int i = 0; i < named->shape->ncolumns; i++)
		shape_add_copy(shape, &named->shape->columns[i])->name =
			column_distinct_name(named->shape, i);
	named->shape = shape;
	return named;
}

/* The same, for a consumer that goes by the columns' names. */
Rowset *
rowset_visible(FlowPlan *plan, Rowset *rows)
{
	shape_require_distinct_names(rows->shape);
	return rowset_unhidden(plan, rows);
}

/* Tell the planner, if it has a say, that only so many rows are wanted. */
Rowset *
rowset_limit(FlowPlan *plan, Rowset *rows, int64 count)
{
	Scope *scope = scope_create(plan, NULL, rows, NULL);
	Query *query;

	if (rows->outlet != NULL)
		return rows;
	query = scope_analyze(scope, scope_select(scope, scope_targets(scope, 0, true)));
	query->limitCount = bigint_constant(count);
	query->limitOption = LIMIT_OPTION_COUNT;
	return scope_fuse(scope, query, rows->shape);
}

static bool
has_qualified_namesake(const Shape *shape, const Column *column, const char *qualifier)
{
	for (int i = 0; i < shape->ncolumns; i++)
	{
		if (strcmp(shape->columns[i].name, column->name) == 0 &&
			column_has_qualifier(&shape->columns[i], qualifier))
			return true;
	}
	return false;
}

/*
 * A column's first two qualifiers are always recorded, to tell it from a
 * namesake even in a self-join; others only if some fragment uses them.
 */
static void
qualify(FlowPlan *plan, Rowset *rows, const char *qualifier, bool yields_to_namesakes)
{
	bool is_used = flow_mentions(plan->flow, qualifier, NULL, NULL);
	bool is_everyones = true;
	Shape *shape = shape_create();

	for (int i = 0; i < rows->shape->ncolumns; i++)
	{
		Column *column = shape_add_copy(shape, &rows->shape->columns[i]);

		if (!column->hidden && column_has_qualifier(column, qualifier))
			continue;
		if (column->hidden ||
			(yields_to_namesakes && has_qualified_namesake(rows->shape, column, qualifier)))
			is_everyones = false;
		else if (is_used || list_length(column->qualifiers) < 2)
			column->qualifiers = lappend(list_copy(column->qualifiers), pstrdup(qualifier));
	}
	rows->shape = shape;

	/* The server would take an alias to mean all columns. */
	rows->alias = is_everyones ? qualifier : name_shorten(psprintf("%s_rows", qualifier));
}

/* Let fragments qualify the visible columns so. */
void
rowset_qualify(FlowPlan *plan, Rowset *rows, const char *qualifier)
{
	qualify(plan, rows, qualifier, false);
}

/* Of two namesakes, the name of a join or lookup means the one that it brought in. */
void
rowset_qualify_by_step(FlowPlan *plan, Rowset *rows, const Step *step)
{
	qualify(plan, rows, step->name, step->kind == STEP_JOIN || step->kind == STEP_LOOKUP);
}
