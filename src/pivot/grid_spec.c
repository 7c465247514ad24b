/*
 * grid_spec.c
 *		A grid's specification as a tree of nodes, which a plan can carry.
 */
#include "postgres.h"

#include "nodes/value.h"

#include "pivot/grid.h"
#include "pivot/group.h"

/* The parts of a description. */
enum
{
	PART_NUMBERS,
	PART_COLUMNS,
	PART_CELLS,
	PART_EXTRAS,
	PART_LISTED,
	PART_WANTED,
	PART_PREFIXES,
	PART_SUFFIXES,
	NUMBER_OF_PARTS
};

/* Both sides walk the same fields, so the two cannot drift apart. */
static List *
exchange_numbers(GridSpec *spec, List *numbers)
{
	int *ints[] = {&spec->nkeys,	 &spec->nnames,			 &spec->weight,
				   &spec->is_extras, &spec->rules.max_slots, &spec->rules.max_keys};
	bool *flags[] = {&spec->is_strict, &spec->rules.has_list, &spec->rules.has_wanted,
					 &spec->rules.skips_unmatched};
	List *result = NIL;

	for (int i = 0; i < lengthof(ints); i++)
	{
		if (numbers != NIL)
			*ints[i] = list_nth_int(numbers, i);
		result = lappend_int(result, *ints[i]);
	}
	for (int i = 0; i < lengthof(flags); i++)
	{
		if (numbers != NIL)
			*flags[i] = list_nth_int(numbers, lengthof(ints) + i);
		result = lappend_int(result, *flags[i]);
	}
	return result;
}

/* An aggregate is a list of four numbers; a pivot aggregate is a list of two such lists. */
static List *
describe_aggregate(const Aggregate *aggregate)
{
	const GroupCommon *groups = aggregate->groups;

	if (groups == NULL)
		return list_make4_int(aggregate->reduction, aggregate->argument, aggregate->type,
							  aggregate->collation);
	return list_make2(list_make4_int(groups->kind.reduction, groups->columns.value,
									 groups->kind.value_type, groups->kind.value_collation),
					  list_make4_int(groups->columns.filter, groups->columns.name,
									 groups->kind.name_type, groups->kind.name_collation));
}

static List *
describe_layout(const CellLayout *layout)
{
	List *aggregates = NIL;

	for (int i = 0; i < layout->naggregates; i++)
		aggregates = lappend(aggregates, describe_aggregate(&layout->aggregates[i]));
	return aggregates;
}

static GroupCommon *
restore_groups(const List *value, const List *name)
{
	GroupKind kind = {lthird_int(name), lfourth_int(name), lthird_int(value), lfourth_int(value),
					  linitial_int(value)};

	return group_common_create(
		&kind, (GroupColumns){lsecond_int(name), lsecond_int(value), linitial_int(name)});
}

static void
restore_layout(CellLayout *layout, const List *aggregates)
{
	ListCell *cell;

	foreach(cell, aggregates)
	{
		const List *fields = lfirst(cell);

		if (IsA(fields, IntList))
			cell_layout_add(layout, linitial_int(fields), lsecond_int(fields), lthird_int(fields),
							lfourth_int(fields));
		else
			cell_layout_add_groups(layout, restore_groups(linitial(fields), lsecond(fields)));
	}
}

List *
grid_spec_describe(const GridSpec *spec)
{
	GridSpec copy = *spec;
	List *parts[NUMBER_OF_PARTS] = {
		[PART_NUMBERS] = exchange_numbers(&copy, NIL),
		[PART_CELLS] = describe_layout(&spec->cells),
		[PART_EXTRAS] = describe_layout(&spec->extras),
		[PART_LISTED] = spec->rules.listed,
		[PART_WANTED] = spec->rules.wanted,
		[PART_PREFIXES] = spec->rules.prefixes,
		[PART_SUFFIXES] = spec->rules.suffixes,
	};
	List *description = NIL;

	for (int i = 0; i < spec->input->ncolumns; i++)
	{
		const Column *column = &spec->input->columns[i];

		parts[PART_COLUMNS] =
			lappend(parts[PART_COLUMNS],
					list_make2(makeString(pstrdup(column->name)),
							   list_make3_int(column->type, column->collation, column->hidden)));
	}
	for (int i = 0; i < NUMBER_OF_PARTS; i++)
		description = lappend(description, parts[i]);
	return description;
}

GridSpec *
grid_spec_restore(const List *description)
{
	GridSpec *spec = palloc0(sizeof(GridSpec));
	ListCell *cell;

	exchange_numbers(spec, list_nth(description, PART_NUMBERS));
	restore_layout(&spec->cells, list_nth(description, PART_CELLS));
	restore_layout(&spec->extras, list_nth(description, PART_EXTRAS));
	spec->rules.listed = list_nth(description, PART_LISTED);
	spec->rules.wanted = list_nth(description, PART_WANTED);
	spec->rules.prefixes = list_nth(description, PART_PREFIXES);
	spec->rules.suffixes = list_nth(description, PART_SUFFIXES);
	spec->input = shape_create();
	foreach(cell, list_nth(description, PART_COLUMNS))
	{
		const List *column = lfirst(cell);
		const List *fields = lsecond(column);

		shape_add(spec->input, strVal(linitial(column)), linitial_int(fields), -1,
				  lsecond_int(fields))
			->hidden = lthird_int(fields);
	}
	return spec;
}
