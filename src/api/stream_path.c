/*
 * stream_path.c
 *		Planning a stream scan in place of a function scan.
 *
 * A function scan stores every row before it returns the first, which costs
 * more than unpivoting does.  This hook needs no preloading: the planner calls
 * the functions' support function, and so loads the library, before it looks
 * for paths.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"

#include "api/stream_scan.h"
#include "core/function.h"

static set_rel_pathlist_hook_type next_hook;

/* The Vars that the query reads, first those that the scan returns and in their order. */
static List *
columns_read(const RelOptInfo *rel)
{
	List *restrictions = extract_actual_clauses(rel->baserestrictinfo, false);
	Node *expressions = (Node *) list_make2(rel->reltarget->exprs, restrictions);

	return list_union(NIL, pull_var_clause(expressions, PVC_RECURSE_PLACEHOLDERS));
}

static bool
reads_whole_row(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, columns_read(rel))
	{
		if (lfirst_node(Var, cell)->varattno == InvalidAttrNumber)
			return true;
	}
	return false;
}

/* The scan's rows hold just those columns, which usually saves a projection. */
static Plan *
create_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
			List *children)
{
	const RangeTblFunction *function = linitial(planner_rt_fetch(rel->relid, root)->functions);
	const FuncExpr *call = (FuncExpr *) function->funcexpr;
	CustomScan *scan = makeNode(CustomScan);
	List *positions = NIL;
	ListCell *cell;

	foreach(cell, columns_read(rel))
	{
		Var *column = lfirst(cell);

		positions = lappend_int(positions, column->varattno - 1);
		scan->custom_scan_tlist =
			lappend(scan->custom_scan_tlist,
					makeTargetEntry((Expr *) column, list_length(positions), NULL, false));
	}
	scan->scan.plan.targetlist = targets;
	scan->scan.plan.qual = extract_actual_clauses(clauses, false);
	scan->flags = path->flags;
	scan->custom_exprs = call->args;
	scan->custom_private =
		list_make3(list_make1_oid(call->funcid), positions,
				   list_make4(function->funccolnames, function->funccoltypes,
							  function->funccoltypmods, function->funccolcollations));
	scan->methods = &stream_scan_methods;
	return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {"etl stream", create_plan};

/*
 * A function scan also keeps its rows for a second pass, so only a scan that
 * no join or outer query can repeat is replaced.  etl.rows is left out, because
 * its open files would not survive a rollback between two fetches.
 */
static bool
can_stream(const PlannerInfo *root, const RelOptInfo *rel, const RangeTblEntry *entry)
{
	const FuncExpr *call;

	if (entry->rtekind != RTE_FUNCTION || list_length(entry->functions) != 1 ||
		entry->funcordinality || root->parent_root != NULL || rel->reloptkind != RELOPT_BASEREL ||
		bms_membership(root->all_baserels) != BMS_SINGLETON || root->rowMarks != NIL ||
		IS_DUMMY_REL(unconstify(RelOptInfo *, rel)))
		return false;
	call = (FuncExpr *) linitial_node(RangeTblFunction, entry->functions)->funcexpr;
	return IsA(call, FuncExpr) &&
		   (is_etl_function(call->funcid, "unpivot") || is_etl_function(call->funcid, "split") ||
			is_etl_function(call->funcid, "pivot")) &&
		   !reads_whole_row(rel);
}

static void
replace_function_scan(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
	if (can_stream(root, rel, entry))
	{
		CustomPath *path = makeNode(CustomPath);

		path->path = *(Path *) linitial(rel->pathlist);
		NodeSetTag(path, T_CustomPath);
		path->path.pathtype = T_CustomScan;
		path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
		path->methods = &path_methods;
		rel->pathlist = list_make1(path);
	}
	if (next_hook != NULL)
		next_hook(root, rel, index, entry);
}

void
stream_scan_register(void)
{
	RegisterCustomScanMethods(&stream_scan_methods);
	next_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = replace_function_scan;
}
