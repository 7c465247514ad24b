/*
 * pivot_step.c
 *		Planning a pivot.
 *
 * The pivot's own cells compute sum, count, min, max and avg, and take raw
 * rows (pivot_native.c).  For any other aggregate, the server groups the rows
 * first and the cells only place the results (pivot_grouped.c).
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteManip.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"

#include "core/convert.h"
#include "core/names.h"
#include "pivot/gate.h"
#include "pivot/label.h"
#include "plan/pivot_step.h"
#include "plan/raw.h"

Node *
pivot_target(const PivotPlanning *planning, int index)
{
	return (Node *) list_nth_node(TargetEntry, planning->probe->targetList, index)->expr;
}

bool
pivot_target_aggregates(const PivotPlanning *planning, int index)
{
	return contain_aggs_of_level(pivot_target(planning, index), 0);
}

/* Does it need more than the results of its aggregates?  A tree walker. */
bool
reads_row_outside_aggregates(Node *node, void *unused)
{
	if (node == NULL || IsA(node, Aggref))
		return false;
	if (IsA(node, SubLink))
		return contain_vars_of_level(node, 0);
	return IsA(node, Var) || IsA(node, WindowFunc) || IsA(node, GroupingFunc) ||
		   expression_tree_walker(node, reads_row_outside_aggregates, NULL);
}

static bool
is_extra(const PivotPlanning *planning, int index)
{
	return index >= planning->starts[PART_EXTRAS];
}

/* Give the cells of a target an aggregate, and return a Var that stands for its result. */
Expr *
pivot_add_aggregate(PivotPlanning *planning, int index, Reduction reduction, int argument,
					const Node *value, Oid collation)
{
	CellLayout *layout =
		is_extra(planning, index) ? &planning->spec->grid.extras : &planning->spec->grid.cells;
	int number = cell_layout_add(layout, reduction, argument, value ? exprType(value) : InvalidOid,
								 collation);

	return (Expr *) makeVar(1, number + 1, layout->aggregates[number].result_type, -1, InvalidOid,
							0);
}

PivotValue *
pivot_add_value(PivotPlanning *planning, int index, Expr *expression)
{
	List **values = is_extra(planning, index) ? &planning->spec->extras : &planning->spec->values;
	const Column *described = &planning->described->columns[index];
	PivotValue *value = palloc0(sizeof(PivotValue));

	value->column =
		(Column){described->name, described->type, described->typmod, described->collation};
	value->expression = expression;
	*values = lappend(*values, value);
	return value;
}

static void
analyze_targets(PivotPlanning *planning, List *keys)
{
	const PivotArguments *arguments = &planning->scope->step->pivot;
	List *parts[] = {keys, arguments->names_from, arguments->values_from, arguments->extras};

	planning->targets = NIL;
	for (int part = 0; part < NUMBER_OF_PARTS; part++)
	{
		planning->targets =
			list_concat(planning->targets, scope_expand_stars(planning->scope, parts[part]));
		planning->starts[part + 1] = list_length(planning->targets);
	}
	planning->probe = scope_analyze_ungrouped(planning->scope, planning->targets);
	planning->described = scope_result_shape(planning->scope, planning->probe);
	if (planning->described->ncolumns != list_length(planning->targets))
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("a pivot cannot expand a composite value with .*"),
						errhint("Expand it in the source, or with etl.step_select.")));
	for (int i = 0; i < planning->starts[PART_VALUES]; i++)
	{
		if (pivot_target_aggregates(planning, i))
			ereport(ERROR, (errcode(ERRCODE_GROUPING_ERROR),
							errmsg("row_keys and names_from cannot hold an aggregate"),
							errhint("Put it in values_from or extras.")));
	}
}

/* The columns that no argument uses.  PARTITION BY names row keys; it does not use them up. */
static List *
unused_columns(const PivotPlanning *planning)
{
	List *uses = list_copy(planning->probe->targetList);
	ListCell *window;
	ListCell *cell;

	foreach(window, planning->probe->windowClause)
	{
		foreach(cell, lfirst_node(WindowClause, window)->partitionClause)
		{
			TargetEntry *target =
				get_sortgroupclause_tle(lfirst(cell), planning->probe->targetList);

			if (target->resjunk)
				uses = list_delete_ptr(uses, target);
		}
	}
	return scope_targets_unread(planning->scope, uses);
}

/* As a raw select list. */
List *
pivot_row_keys(Scope *scope)
{
	PivotPlanning without_keys = {scope};

	if (scope->step->has_keys)
		return scope_expand_stars(scope, scope->step->keys);
	analyze_targets(&without_keys, NIL);
	return unused_columns(&without_keys);
}

/* An unnamed sum(a) is "sum", as in SQL; beside sum(b) it is "sum_a". */
static void
name_values(PivotPlanning *planning)
{
	Column *columns = planning->described->columns;
	int first = planning->starts[PART_VALUES];
	int end = planning->starts[PART_EXTRAS];

	for (int i = first; i < end; i++)
	{
		const ResTarget *target = list_nth(planning->targets, i);
		const FuncCall *call = (FuncCall *) target->val;
		int namesakes = 0;

		for (int j = first; j < end; j++)
			namesakes += strcmp(raw_target_name(list_nth(planning->targets, j)),
								raw_target_name(target)) == 0;
		if (namesakes > 1 && target->name == NULL && IsA(call, FuncCall) && call->args != NIL &&
			IsA(linitial(call->args), ColumnRef))
			columns[i].name = psprintf("%s_%s", columns[i].name,
									   raw_target_name(named_target(linitial(call->args), NULL)));
		for (int j = first; j < i; j++)
		{
			if (strcmp(columns[i].name, columns[j].name) == 0)
				ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
								errmsg("two values are named \"%s\"", columns[i].name),
								errhint("Name each item of values_from with AS.")));
		}
	}
}

static String *
format_part(const char *start, const char *end, const char *value)
{
	StringInfoData part;

	initStringInfo(&part);
	while (start < end)
	{
		bool is_value = strncmp(start, "{value}", strlen("{value}")) == 0;

		if (is_value)
			appendStringInfoString(&part, value);
		else
			appendStringInfoChar(&part, *start);
		start += is_value ? strlen("{value}") : 1;
	}
	return makeString(part.data);
}

static NameRules
name_rules(const PivotPlanning *planning)
{
	const PivotArguments *arguments = &planning->scope->step->pivot;
	bool has_several = planning->starts[PART_EXTRAS] - planning->starts[PART_VALUES] > 1;
	const char *format = arguments->name_format ? arguments->name_format
						 : has_several			? "{name}_{value}"
												: "{name}";
	const char *name = strstr(format, "{name}");
	NameRules rules = {.has_list = arguments->has_names,
					   .skips_unmatched = arguments->skips_unmatched};
	ListCell *cell;

	if (name == NULL || strstr(name + 1, "{name}") != NULL ||
		(has_several && strstr(format, "{value}") == NULL))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						has_several ? errmsg("name_format must hold {name} once, and {value}")
									: errmsg("name_format must hold {name} once"),
						errdetail("It is \"%s\".", text_for_message(format))));
	foreach(cell, arguments->names)
		rules.listed = lappend(rules.listed, makeString(lfirst(cell) ? lfirst(cell) : NULL_LABEL));
	for (int i = planning->starts[PART_VALUES]; i < planning->starts[PART_EXTRAS]; i++)
	{
		const char *value = planning->described->columns[i].name;

		rules.prefixes = lappend(rules.prefixes, format_part(format, name, value));
		rules.suffixes = lappend(
			rules.suffixes, format_part(name + strlen("{name}"), format + strlen(format), value));
	}
	return rules;
}

static void
set_fills(const PivotPlanning *planning)
{
	FlowPlan *plan = planning->scope->plan;
	const Step *step = planning->scope->step;
	SelectStmt *select = makeNode(SelectStmt);
	Query *query;
	List *fills;
	ListCell *cell;

	select->targetList = step->pivot.fill;
	query = scope_analyze(scope_create(plan, step, NULL, NULL), select);
	fills = query_expressions(query);
	if (query->hasAggs || query->hasWindowFuncs || query->hasTargetSRFs ||
		(list_length(fills) != 1 && list_length(fills) != list_length(planning->spec->values)))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("fill must be one plain expression, or one for each item of values_from")));
	footprint_add(&plan->run->reads, (Node *) pg_rewrite_query(copyObject(query)));
	foreach(cell, planning->spec->values)
	{
		PivotValue *value = lfirst(cell);
		Expr *fill = list_nth(fills, foreach_current_index(cell) % list_length(fills));

		value->fill = convert_expression(fill, &value->column, IsA(fill, Const));
	}
}

/* Put a gate before the pivot, if the names can be computed from one row. */
static void
reject_unmatched_rows(PivotPlanning *planning)
{
	Scope *scope = planning->scope;
	Rowset *input = scope->inputs[0];
	Shape *key_shape = shape_create();
	List *names = NIL;
	Consumer **outlet;

	if (planning->probe->hasWindowFuncs || planning->probe->hasTargetSRFs || input->table != NULL)
		return;
	for (int i = planning->starts[PART_NAMES]; i < planning->starts[PART_VALUES]; i++)
	{
		shape_add_copy(key_shape, &planning->described->columns[i]);
		names = lappend(names, pivot_target(planning, i));
	}
	rowset_feed(scope->plan, input,
				pivot_gate_create(scope->plan->run, report_of(scope->plan, scope->step),
								  input->shape, key_shape, names, &planning->spec->grid.rules,
								  &outlet));
	scope->inputs[0] = rowset_of_outlet(input->shape, outlet);
}

/* Other servers can send one row for each cell, but only of a GROUP BY. */
static bool
aggregates_foreign_rows(const PivotPlanning *planning)
{
	const Rowset *input = planning->scope->inputs[0];
	Footprint reads = {0};

	if (input->table != NULL && get_rel_relkind(input->table_oid) == RELKIND_RELATION)
		return false;
	for (int i = planning->starts[PART_VALUES]; i < planning->starts[PART_EXTRAS]; i++)
	{
		if (!pivot_target_aggregates(planning, i))
			return false;
	}
	if (input->table != NULL)
		footprint_add(&reads, (Node *) pg_rewrite_query(copyObject(planning->probe)));
	else if (input->query != NULL)
		footprint_add(&reads, (Node *) pg_rewrite_query(copyObject(input->query)));
	return footprint_reads_foreign_table(&reads);
}

/* The pivot, with its input attached. */
Pivot *
plan_pivot(FlowPlan *plan, const Step *step, Rowset *rows)
{
	PivotPlanning planning = {.scope = scope_create(plan, step, rows, NULL),
							  .spec = palloc0(sizeof(PivotSpec))};
	GridSpec *grid = &planning.spec->grid;
	StepReport *report = report_of(plan, step);
	bool is_remote;
	bool is_native;
	SqlSource *source;
	Pivot *pivot;

	analyze_targets(&planning, pivot_row_keys(planning.scope));
	name_values(&planning);
	grid->nkeys = planning.starts[PART_NAMES];
	grid->nnames = planning.starts[PART_VALUES] - grid->nkeys;
	grid->weight = grid->is_extras = NO_COLUMN;
	grid->rules = name_rules(&planning);
	if (plan->run->rejects != NULL && grid->rules.has_list && !grid->rules.skips_unmatched)
		reject_unmatched_rows(&planning);

	is_remote = aggregates_foreign_rows(&planning);
	is_native = !is_remote && pivot_can_aggregate(&planning);
	rows = is_native ? pivot_plan_native_input(&planning) : pivot_plan_grouped_input(&planning);
	report->details = lappend(report->details, is_native ? "Cells: aggregated by the pivot"
														 : "Cells: aggregated by the query");
	grid->input = rows->shape;
	if (step->pivot.fill != NIL)
		set_fills(&planning);
	planning.spec->wanted = step == plan->upto ? plan->wanted : NULL;

	pivot = pivot_create(plan->run, report, planning.spec);
	source = rowset_feed(plan, rows, pivot_consumer(pivot));
	if (source != NULL)
	{
		source->reducer = pivot_reducer(pivot);
		source->aggregates_apart = is_remote;
		source->incremental = false; /* a pivot needs all rows before it gives one */
	}
	return pivot;
}
