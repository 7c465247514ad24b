/*
 * fuse.c
 *		Connecting a step's analyzed query to the rows that reach it.
 *
 * Its placeholder is replaced by the input's own query, as the rewriter
 * replaces a view, so neighbouring steps reach the planner as one query.  Or
 * the expressions are taken out and evaluated row by row.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "optimizer/clauses.h"

#include "core/spool.h"
#include "plan/raw.h"
#include "plan/scope.h"

typedef struct Fusion
{
	const Scope *scope;
	bool needs_barrier;
} Fusion;

List *
query_expressions(const Query *query)
{
	List *expressions = NIL;
	ListCell *cell;

	foreach(cell, query->targetList)
	{
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			expressions = lappend(expressions, lfirst_node(TargetEntry, cell)->expr);
	}
	return expressions;
}

/* Unlike can_fail_on_a_row, it trusts comparisons, which the planner has most to gain from. */
static bool
computes_values(Node *node, void *context)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_OpExpr:
		case T_DistinctExpr:
			if (exprType(node) != BOOLOID)
				return contain_leaked_vars(node);
			break;
		case T_List:
		case T_FromExpr:
		case T_JoinExpr:
		case T_RangeTblRef:
		case T_BoolExpr:
		case T_NullTest:
		case T_CaseExpr:
		case T_CoalesceExpr:
		case T_ScalarArrayOpExpr:
		case T_Aggref:
		case T_TargetEntry:
			break;
		case T_SortGroupClause:
			return false;
		default:
			return contain_leaked_vars(node);
	}
	return expression_tree_walker(node, computes_values, NULL);
}

/*
 * A step must not fail on a row that an earlier step has dropped, but the
 * planner tests conditions in any order.  A computed column becomes part of a
 * condition when a later step filters or joins on it.
 */
static bool
needs_barrier(const Scope *scope, Query *query)
{
	ListCell *cell;

	if (scope->step == NULL || scope->ninputs == 0)
		return false;
	if (computes_values((Node *) query->jointree, NULL))
		return true;
	for_each_from(cell, scope->plan->flow->all_steps, scope->step->number + 1)
	{
		StepKind kind = ((const Step *) lfirst(cell))->kind;

		if (kind == STEP_FILTER || kind == STEP_JOIN || kind == STEP_LOOKUP)
			return computes_values(compat_ungroup(query, (Node *) query_expressions(query)), NULL);
	}
	return false;
}

static bool
drops_rows(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return ((Query *) node)->havingQual != NULL ||
			   query_tree_walker((Query *) node, drops_rows, NULL, 0);
	if (IsA(node, JoinExpr) || (IsA(node, FromExpr) && ((FromExpr *) node)->quals != NULL))
		return true;
	return expression_tree_walker(node, drops_rows, NULL);
}

/* SQL text has no word for a barrier that lets harmless conditions through. */
static void
raise_barrier(const FlowPlan *plan, RangeTblEntry *entry)
{
	if (!plan->wants_sql)
		entry->security_barrier = true;
	else if (entry->subquery->limitOffset == NULL && entry->subquery->limitCount == NULL)
	{
		entry->subquery->limitOffset = bigint_constant(0);
		entry->subquery->limitOption = LIMIT_OPTION_COUNT;
	}
}

static void
replace_placeholder(const Fusion *fusion, RangeTblEntry *entry, const Rowset *input)
{
	if (input->spool != NULL)
	{
		entry->enrname = input->spool->relation.md.name;
		return;
	}
	entry->rtekind = RTE_SUBQUERY;
	entry->subquery = input->query;
	entry->enrname = NULL;
	entry->enrtuples = 0;
	entry->coltypes = entry->coltypmods = entry->colcollations = NIL;

	/* As text, a UNION would have the column names of its first branch. */
	if (input->query->setOperations != NULL)
		entry->alias = entry->eref;
	if (fusion->needs_barrier && drops_rows((Node *) input->query, NULL))
		raise_barrier(fusion->scope->plan, entry);
}

static bool
replace_placeholders(Node *node, Fusion *fusion)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, replace_placeholders, fusion,
								 QTW_EXAMINE_RTES_AFTER);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, replace_placeholders, fusion);
	for (int i = 0; i < fusion->scope->ninputs; i++)
	{
		RangeTblEntry *entry = (RangeTblEntry *) node;

		if (entry->rtekind == RTE_NAMEDTUPLESTORE &&
			strcmp(entry->enrname, placeholder_names[i]) == 0)
			replace_placeholder(fusion, entry, fusion->scope->inputs[i]);
	}
	return false;
}

static Rowset *
scope_rowset(const Scope *scope, Rowset *rows)
{
	rows->alias = scope->ninputs > 0 ? scope->aliases[0] : NULL;
	rows->report = scope->step ? report_of(scope->plan, scope->step) : scope->inputs[0]->report;
	return rows;
}

/* Make the query read the inputs themselves.  Its first targets must match the shape. */
Rowset *
scope_fuse(Scope *scope, Query *query, Shape *shape)
{
	Rowset *rows = palloc0(sizeof(Rowset));
	Fusion fusion = {scope, needs_barrier(scope, query)};

	if (scope->step != NULL &&
		(query->hasTargetSRFs || (query->hasAggs && scope->step->kind != STEP_PIVOT)))
		scope->plan->regrouping = bms_add_member(scope->plan->regrouping, scope->step->number);
	rows->bulk = bulk_measure(scope, query);
	for (int i = 0; i < scope->ninputs; i++)
	{
		Rowset *input = scope->inputs[i];

		if (bulk_is_excessive(&rows->bulk) && input->query != NULL)
			*input = *rowset_relay(scope->plan, input, NULL, NULL);
		rowset_make_relation(scope->plan, input);
	}
	if (bulk_is_excessive(&rows->bulk))
		rows->bulk = bulk_measure(scope, query);
	replace_placeholders((Node *) query, &fusion);
	for (int i = 0; i < shape->ncolumns; i++)
		list_nth_node(TargetEntry, query->targetList, i)->resname =
			pstrdup(column_distinct_name(shape, i));
	rows->shape = shape;
	rows->query = query;
	rows->first_fused = scope->ninputs > 0 && scope->inputs[0]->first_fused != NULL
							? scope->inputs[0]->first_fused
							: scope->step;
	return scope_rowset(scope, rows);
}

static bool
works_row_by_row(const Query *query)
{
	return !query->hasAggs && !query->hasWindowFuncs && !query->hasTargetSRFs &&
		   query->groupClause == NIL && query->distinctClause == NIL && query->sortClause == NIL &&
		   query->limitCount == NULL;
}

/* An error that depends on the row would be a leak, so leakproof means it cannot fail. */
static bool
can_fail_on_a_row(const Query *query)
{
	return contain_leaked_vars(query->jointree->quals) ||
		   contain_leaked_vars((Node *) query_expressions(query));
}

/*
 * A query over one input is better run as an operator when the rows are already
 * under way, when a bad one is to be rejected, or when fusing has gone far enough.
 */
static bool
wants_operator(const Scope *scope, Query *query)
{
	const Rowset *input = scope->inputs[0];
	Bulk bulk;

	if (!works_row_by_row(query) || input->table != NULL)
		return false;
	if (input->outlet != NULL || (scope->plan->run->rejects != NULL && can_fail_on_a_row(query)))
		return true;
	bulk = bulk_measure(scope, query);
	return bulk_is_excessive(&bulk);
}

Rowset *
scope_apply(Scope *scope, Query *query, Shape *shape)
{
	FlowPlan *plan = scope->plan;
	Rowset *input = scope->inputs[0];
	StepReport *report = scope->step ? report_of(plan, scope->step) : input->report;

	if (!wants_operator(scope, query))
		return scope_fuse(scope, query, shape);
	return scope_rowset(scope, rowset_project(plan, report, input, (Expr *) query->jointree->quals,
											  query_expressions(query), shape));
}

Rowset *
scope_run_select(Scope *scope, SelectStmt *select)
{
	Query *query = scope_analyze(scope, select);
	Shape *shape = scope_result_shape(scope, query);

	return (scope->ninputs == 1 ? scope_apply : scope_fuse)(scope, query, shape);
}
