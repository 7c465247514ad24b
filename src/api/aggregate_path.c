/*
 * aggregate_path.c
 *		Offering the planner our own node for a GROUP BY with a pivot aggregate.
 *
 * The server's aggregation takes a row at a time, and finding the row's group
 * alone costs more than a whole pivot does.  So where cells can do the work of
 * every aggregate in the query, the planner gets a path that uses the pivot's
 * grid.  It stays free to choose its own, which gives the same values.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "api/aggregate_scan.h"
#include "pivot/aggregate_call.h"
#include "pivot/grid.h"
#include "source/partial_scan.h"

/* In calls of an operator: setting a grid up, and taking one value of a row into it. */
#define SETUP_CALLS		1000
#define CALLS_PER_VALUE 0.25

/* Workers send many groups in each of the Gather's rows. */
#define GROUPS_PER_CHUNK 100

PG_FUNCTION_INFO_V1(etl_pivot_support);

/* What a path keeps in custom_private. */
enum
{
	PATH_OUTPUTS, /* the keys, then the Aggrefs */
	PATH_HAVING,
	PATH_GRID,
	PATH_COLUMNS,
	PATH_STATES,
	PATH_CHUNK /* if workers fill grids too, what EXPLAIN shows them to send */
};

typedef struct Grouping
{
	List *outputs;
	List *inputs; /* an expression for each column of the grid's input */
	List *states;
	Aggref *pivot;
	GridSpec grid;
} Grouping;

static create_upper_paths_hook_type next_hook;

/* It has nothing to say.  But by asking it for a cost, the planner loads the library in time. */
Datum
etl_pivot_support(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(NULL);
}

static int
position_in(const List *expressions, const Node *expression)
{
	ListCell *cell;

	foreach(cell, expressions)
	{
		if (equal(lfirst(cell), expression))
			return foreach_current_index(cell);
	}
	return NO_COLUMN;
}

static int
add_input(Grouping *grouping, Node *expression)
{
	grouping->inputs = lappend(grouping->inputs, expression);
	shape_add_expression(grouping->grid.input, "?column?", expression);
	return list_length(grouping->inputs) - 1;
}

static int
input_column(Grouping *grouping, Node *expression)
{
	int column = position_in(grouping->inputs, expression);

	return column != NO_COLUMN || expression == NULL ? column : add_input(grouping, expression);
}

static bool
add_aggregate(Grouping *grouping, Aggref *call)
{
	CellLayout *cells = &grouping->grid.cells;
	Reduction reduction;
	GroupKind kind;
	Node *name;
	Node *value;
	int state;

	if (group_kind_of_call(call, &kind, &name, &value))
	{
		GroupColumns columns;

		columns.name = input_column(grouping, name);
		columns.value = input_column(grouping, value);
		columns.filter = input_column(grouping, (Node *) call->aggfilter);
		state = cell_layout_add_groups(cells, group_common_create(&kind, columns));
		grouping->pivot = call;
	}
	else if (reduction_of_call(call, &reduction))
	{
		value = reduced_argument(call);
		state = cell_layout_add(cells, reduction, input_column(grouping, value), exprType(value),
								call->inputcollid);
	}
	else
		return false;
	grouping->outputs = lappend(grouping->outputs, call);
	grouping->states = lappend_int(grouping->states, state);
	return true;
}

/* Collect the aggregates.  A column that a primary key lets stand outside them needs the server. */
static bool
needs_the_server(Node *node, Grouping *grouping)
{
	if (node == NULL || list_member(grouping->outputs, node))
		return false;
	if (IsA(node, Aggref))
		return !add_aggregate(grouping, (Aggref *) node);
	return IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, GroupingFunc) ||
		   expression_tree_walker(node, needs_the_server, grouping);
}

static bool
add_keys(Grouping *grouping, const PlannerInfo *root)
{
	ListCell *cell;

	foreach(cell, root->parse->groupClause)
	{
		SortGroupClause *clause = lfirst(cell);
		Node *key = get_sortgroupclause_expr(clause, root->processed_tlist);

		if (!clause->hashable ||
			clause->eqop != lookup_type_cache(exprType(key), TYPECACHE_EQ_OPR)->eq_opr ||
			(type_is_collatable(exprType(key)) && !OidIsValid(exprCollation(key))))
			return false;
		grouping->outputs = lappend(grouping->outputs, key);
		grouping->grid.nkeys = add_input(grouping, key) + 1;
	}
	return true;
}

/* The grid has no name keys and so one slot, whose cells hold each aggregate's state. */
static bool
describe_grouping(Grouping *grouping, const PlannerInfo *root, List *results)
{
	*grouping = (Grouping){.grid = {.input = shape_create(),
									.rules = {.max_slots = 1, .max_keys = 1},
									.weight = NO_COLUMN,
									.is_extras = NO_COLUMN}};
	return add_keys(grouping, root) && !needs_the_server((Node *) results, grouping) &&
		   grouping->pivot != NULL && !contain_volatile_functions((Node *) grouping->inputs) &&
		   !contain_subplans((Node *) grouping->inputs);
}

static Plan *
create_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
			List *children)
{
	const List *parts = path->custom_private;
	List *columns = list_nth(parts, PATH_COLUMNS);
	CustomScan *scan = makeNode(CustomScan);
	ListCell *cell;

	outerPlan(scan) = linitial(children);
	if (list_length(parts) > PATH_CHUNK)
	{
		partial_scan_add(outerPlan(scan), columns, list_nth(parts, PATH_GRID),
						 list_nth(parts, PATH_CHUNK));
		columns = NIL;
	}
	foreach(cell, list_nth(parts, PATH_OUTPUTS))
		scan->custom_scan_tlist =
			lappend(scan->custom_scan_tlist,
					makeTargetEntry(lfirst(cell), foreach_current_index(cell) + 1, NULL, false));
	scan->scan.plan.targetlist = targets;
	scan->scan.plan.qual = list_nth(parts, PATH_HAVING);
	scan->flags = path->flags;
	scan->custom_private =
		list_make3(list_nth(parts, PATH_GRID), columns, list_nth(parts, PATH_STATES));
	scan->methods = &aggregate_scan_methods;
	return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {"etl pivot aggregate", create_plan};

/* A path that gives the inputs, and where.  One left as it is may be read a page at a time. */
static Path *
project_inputs(PlannerInfo *root, Path *path, List *inputs, List **columns)
{
	ListCell *cell;

	if (list_difference(inputs, path->pathtarget->exprs) != NIL)
	{
		PathTarget *target = create_empty_pathtarget();

		add_new_columns_to_pathtarget(target, inputs);
		path = &create_projection_path(root, path->parent, path,
									   set_pathtarget_cost_width(root, target))
					->path;
	}
	*columns = NIL;
	foreach(cell, inputs)
		*columns = lappend_int(*columns, position_in(path->pathtarget->exprs, lfirst(cell)));
	return path;
}

static void
add_grid_path(PlannerInfo *root, RelOptInfo *rel, const Grouping *grouping, List *having,
			  Path *input, bool is_partial)
{
	CustomPath *custom = makeNode(CustomPath);
	Path *path = &custom->path;
	List *columns;
	Cost adding;
	QualCost checking;

	input = project_inputs(root, input, grouping->inputs, &columns);
	adding = cpu_operator_cost *
			 (SETUP_CALLS + CALLS_PER_VALUE * list_length(grouping->outputs) * input->rows);
	path->rows = ((Path *) linitial(rel->pathlist))->rows;
	custom->custom_private = list_make5(
		grouping->outputs, having, grid_spec_describe(&grouping->grid), columns, grouping->states);
	if (is_partial)
	{
		double chunks = clamp_row_est(path->rows / GROUPS_PER_CHUNK) * input->parallel_workers;
		Aggref *chunk = copyObject(grouping->pivot);

		mark_partial_aggref(chunk, AGGSPLIT_INITIAL_SERIAL);
		custom->custom_private = lappend(custom->custom_private, chunk);
		input =
			&create_gather_path(root, input->parent, input, input->pathtarget, NULL, &chunks)->path;
	}
	cost_qual_eval(&checking, having, root);

	path->pathtype = T_CustomScan;
	path->parent = rel;
	path->pathtarget = rel->reltarget;
	path->parallel_safe = rel->consider_parallel && input->parallel_safe;
	compat_inherit_disabled_nodes(path, input);
	path->startup_cost =
		input->total_cost + adding + checking.startup + rel->reltarget->cost.startup;
	path->total_cost = path->startup_cost + path->rows * (cpu_tuple_cost + checking.per_tuple +
														  rel->reltarget->cost.per_tuple);
	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	custom->custom_paths = list_make1(input);
	custom->methods = &path_methods;
	add_path(rel, path);
}

/* Most queries have none, and should pay nothing for our being loaded. */
static bool
has_pivot_aggregate(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Aggref))
		return call_is_pivot((Aggref *) node);
	return expression_tree_walker(node, has_pivot_aggregate, NULL);
}

static void
offer_grid(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output, List *having)
{
	List *results = list_make2(output->reltarget->exprs, having);
	Grouping grouping;

	if (!enable_hashagg || root->parse->groupingSets != NIL || root->parse->hasTargetSRFs ||
		output->reloptkind != RELOPT_UPPER_REL || !has_pivot_aggregate((Node *) results, NULL) ||
		!describe_grouping(&grouping, root, results))
		return;
	add_grid_path(root, output, &grouping, having, input->cheapest_total_path, false);
	if (output->consider_parallel && input->partial_pathlist != NIL)
		add_grid_path(root, output, &grouping, having, linitial(input->partial_pathlist), true);
}

static void
add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
				void *extra)
{
	if (stage == UPPERREL_GROUP_AGG)
		offer_grid(root, input, output, (List *) ((GroupPathExtraData *) extra)->havingQual);
	if (next_hook != NULL)
		next_hook(root, stage, input, output, extra);
}

void
aggregate_scan_register(void)
{
	RegisterCustomScanMethods(&aggregate_scan_methods);
	next_hook = create_upper_paths_hook;
	create_upper_paths_hook = add_upper_paths;
}
