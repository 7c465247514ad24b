/*
 * unpivot_groups.c
 *		Which of an unpivot's input columns are kept, and which form which rows.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "regex/regex.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "core/names.h"
#include "plan/raw.h"
#include "plan/unpivot_groups.h"

static ColumnGroup *
add_group(Unpivoting *unpivot, List *labels)
{
	ColumnGroup *group = palloc(sizeof(ColumnGroup));

	group->labels = labels;
	group->values = palloc0_array(ResTarget *, unpivot->nvalues);
	unpivot->groups = lappend(unpivot->groups, group);
	return group;
}

/* A column's own spelling, where the fragment found it in another letter case. */
static const char *
member_name(const Unpivoting *unpivot, Node *value)
{
	const Shape *shape = unpivot->scope->inputs[0]->shape;
	int column = IsA(value, ColumnRef) ? resolve_column(shape, (ColumnRef *) value) : NO_COLUMN;

	return column != NO_COLUMN ? shape->columns[column].name
							   : raw_target_name(named_target(value, NULL));
}

static void
add_listed_group(Unpivoting *unpivot, const ResTarget *item)
{
	List *members = IsA(item->val, RowExpr) ? ((RowExpr *) item->val)->args : list_make1(item->val);
	ColumnGroup *group = add_group(unpivot, NIL);
	List *names = NIL;
	ListCell *cell;

	if (list_length(members) > unpivot->nvalues)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("a group has %d columns, but values_to names %d",
							   list_length(members), unpivot->nvalues),
						errhint("Name each value, as in values_to => 'sales, units'.")));
	foreach(cell, members)
	{
		Node *value = lfirst(cell);

		if (IsA(value, A_Const) && ((A_Const *) value)->isnull)
			continue;
		names = lappend(names, pstrdup(member_name(unpivot, value)));
		if (strcmp(llast(names), NO_NAME) == 0 && item->name != NULL)
			llast(names) = item->name;
		group->values[foreach_current_index(cell)] = named_target(value, llast(names));
	}
	if (item->name == NULL && unpivot->nnames > 0 &&
		(names == NIL || names_contain(names, NO_NAME)))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("item %d of columns has no label", list_length(unpivot->groups)),
						errhint("Give it one with AS.")));
	group->labels = list_make1(item->name ? item->name : names_join(names, "_"));
}

/* The pattern's captures in a name; without any, the name itself.  NIL if it does not match. */
static List *
captures_of(text *pattern, const char *name)
{
	Datum subject = CStringGetTextDatum(name);
	List *captures = NIL;
	Datum *parts;
	bool *nulls;
	int count;

	if (!DatumGetBool(DirectFunctionCall2Coll(textregexeq, DEFAULT_COLLATION_OID, subject,
											  PointerGetDatum(pattern))))
		return NIL;
	if (RE_compile_and_cache(pattern, REG_ADVANCED, DEFAULT_COLLATION_OID)->re_nsub == 0)
		return list_make1(pstrdup(name));
	deconstruct_array(
		DatumGetArrayTypeP(DirectFunctionCall2Coll(regexp_match_no_flags, DEFAULT_COLLATION_OID,
												   subject, PointerGetDatum(pattern))),
		TEXTOID, -1, false, TYPALIGN_INT, &parts, &nulls, &count);
	for (int i = 0; i < count; i++)
		captures = lappend(captures, nulls[i] ? NULL : TextDatumGetCString(parts[i]));
	return captures;
}

static bool
same_labels(const List *a, const List *b)
{
	for (int i = 0; i < list_length(a); i++)
	{
		if (!names_equal(list_nth(a, i), list_nth(b, i)))
			return false;
	}
	return true;
}

/* With several values_to, one capture names the value, and the others the group. */
static void
add_to_captured_group(Unpivoting *unpivot, ResTarget *column, List *captures)
{
	ColumnGroup *group = NULL;
	int value = NO_COLUMN;
	ListCell *cell;

	for (int i = list_length(captures) - 1; i >= 0 && value == NO_COLUMN; i--)
	{
		value = list_nth(captures, i)
					? shape_find(unpivot->arguments->values_to, list_nth(captures, i))
					: NO_COLUMN;
		if (value != NO_COLUMN)
			captures = list_delete_nth_cell(captures, i);
	}
	if (value == NO_COLUMN)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("no capture of column \"%s\" is one of the names in values_to", column->name),
			 errhint(
				 "With several values, capture each one's name too, as in '^(q\\d)_(sales|units)$'.")));
	foreach(cell, unpivot->groups)
	{
		if (same_labels(((ColumnGroup *) lfirst(cell))->labels, captures))
			group = lfirst(cell);
	}
	group = group ? group : add_group(unpivot, captures);
	if (group->values[value] != NULL)
		ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
						errmsg("columns \"%s\" and \"%s\" give the same captures",
							   group->values[value]->name, column->name)));
	group->values[value] = column;
}

static void
add_matching_groups(Unpivoting *unpivot, const List *candidates)
{
	text *pattern = cstring_to_text(unpivot->arguments->pattern);
	ListCell *cell;

	foreach(cell, candidates)
	{
		ResTarget *column = lfirst(cell);
		List *captures = captures_of(pattern, column->name);

		if (captures != NIL && unpivot->nvalues > 1)
			add_to_captured_group(unpivot, column, captures);
		else if (captures != NIL)
			add_group(unpivot, captures)->values[0] = column;
	}
}

/* The input's visible columns that none of these targets reads. */
static List *
columns_not_in(Scope *scope, List *targets)
{
	return scope_targets_unread(scope, scope_analyze_ungrouped(scope, targets)->targetList);
}

/* Every group's values in turn; if "padded", with NULL where a group is short. */
List *
unpivot_group_targets(const Unpivoting *unpivot, bool padded)
{
	List *targets = NIL;
	ListCell *cell;

	foreach(cell, unpivot->groups)
	{
		ResTarget **values = ((ColumnGroup *) lfirst(cell))->values;

		for (int i = 0; i < unpivot->nvalues; i++)
		{
			if (values[i] != NULL || padded)
				targets = lappend(targets, values[i] ? values[i] : named_target(raw_null(), NULL));
		}
	}
	return targets;
}

/* Stands for the columns that files would have had, so that the later steps get their types. */
static void
add_unseen_group(Unpivoting *unpivot, Oid type)
{
	ColumnGroup *group = add_group(unpivot, NIL);

	for (int i = 0; i < unpivot->nnames; i++)
		group->labels = lappend(group->labels, NULL);
	for (int i = 0; i < unpivot->nvalues; i++)
		group->values[i] = named_target(raw_cast(raw_null(), type), "unseen");
}

static void
choose_columns(Unpivoting *unpivot, const Step *step)
{
	Scope *scope = unpivot->scope;
	List *listed = scope_expand_stars(scope, step->columns);
	ListCell *cell;

	unpivot->kept = scope_expand_stars(scope, step->keys);
	if (!step->has_columns)
		listed = columns_not_in(scope, unpivot->kept);
	if (step->unpivot.pattern != NULL)
		add_matching_groups(unpivot, listed);
	else
	{
		foreach(cell, listed)
			add_listed_group(unpivot, lfirst(cell));
	}
	if (unpivot->groups == NIL && OidIsValid(plan_unseen_type(scope->plan, step)))
		add_unseen_group(unpivot, plan_unseen_type(scope->plan, step));
	if (unpivot->groups == NIL)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN),
				 step->unpivot.pattern ? errmsg("no column matches the pattern \"%s\"",
												text_for_message(step->unpivot.pattern))
									   : errmsg("no column is left to unpivot"),
				 errdetail("The columns are %s.", shape_list_names(scope->inputs[0]->shape))));
	if (!step->has_keys)
		unpivot->kept = columns_not_in(scope, unpivot_group_targets(unpivot, false));
}

Unpivoting
unpivot_choose_groups(FlowPlan *plan, const Step *step, Rowset *rows)
{
	Unpivoting unpivot = {scope_create(plan, step, rows, NULL), &step->unpivot,
						  step->unpivot.names_to->ncolumns, step->unpivot.values_to->ncolumns};

	choose_columns(&unpivot, step);
	return unpivot;
}
