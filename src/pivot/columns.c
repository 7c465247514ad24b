/*
 * columns.c
 *		Which columns a pivot has, and what becomes of keys that have none.
 *
 * The order is row keys, each key's values, extras.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "nodes/value.h"

#include "core/names.h"
#include "pivot/columns.h"
#include "pivot/label.h"

/* Enough to tell how far over the limit a pivot is, without holding every key. */
#define MAX_COUNTED_KEYS 10000

static const PivotValue *
value_at(const List *values, int index)
{
	return list_nth(values, index);
}

static Shape *
row_key_columns(const PivotSpec *spec)
{
	Shape *shape = shape_create();

	for (int i = 0; i < spec->grid.nkeys; i++)
	{
		if (!spec->grid.input->columns[i].hidden)
			shape_add_copy(shape, &spec->grid.input->columns[i]);
	}
	return shape;
}

/* The row keys and the extras. */
static Shape *
fixed_columns(const PivotSpec *spec)
{
	Shape *shape = row_key_columns(spec);

	for (int i = 0; i < list_length(spec->extras); i++)
		shape_add_copy(shape, &value_at(spec->extras, i)->column);
	return shape;
}

/* The caller's columns that are left for keys. */
static Shape *
wanted_for_keys(const PivotSpec *spec)
{
	Shape *fixed = fixed_columns(spec);
	const int *match = shape_match(fixed, spec->wanted);
	bool *is_taken = palloc0_array(bool, spec->wanted->ncolumns);
	Shape *shape = shape_create();

	for (int i = 0; i < fixed->ncolumns; i++)
	{
		/* Else a misspelt one would pass for a key that has no rows. */
		if (match[i] == NO_COLUMN)
			ereport(
				ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN),
				 errmsg("the column definition list lacks column \"%s\"", fixed->columns[i].name),
				 errhint("List every row key and extra, or let etl.pivot_sql write the list.")));
		is_taken[match[i]] = true;
	}
	for (int i = 0; i < spec->wanted->ncolumns; i++)
	{
		if (!is_taken[i])
			shape_add_copy(shape, &spec->wanted->columns[i]);
	}
	return shape;
}

static void
check_column_count(const PivotSpec *spec, int nkeys)
{
	int64 count = fixed_columns(spec)->ncolumns + (int64) nkeys * list_length(spec->values);

	if (count > MaxHeapAttributeNumber)
		report_too_many_columns(psprintf(INT64_FORMAT, count), MaxHeapAttributeNumber);
}

/* The caller's rules, with the limits and the wanted names filled in. */
NameRules
pivot_complete_rules(const PivotSpec *spec)
{
	NameRules rules = spec->grid.rules;

	shape_require_distinct_names(fixed_columns(spec));
	check_column_count(spec, list_length(rules.listed));
	rules.max_slots = MaxHeapAttributeNumber;
	rules.max_keys = MAX_COUNTED_KEYS;
	rules.has_wanted = spec->wanted != NULL;
	if (rules.has_wanted)
	{
		const Shape *wanted = wanted_for_keys(spec);

		for (int i = 0; i < wanted->ncolumns; i++)
			rules.wanted = lappend(rules.wanted, makeString(name_fold(wanted->columns[i].name)));
	}
	return rules;
}

static void
add_cell_column(PivotColumns *columns, const Column *column, int slot, int value)
{
	columns->cells[columns->shape->ncolumns - columns->nkeys] = (CellColumn){slot, value};
	shape_add_copy(columns->shape, column);
}

/* A column for every value of every slot, in the order given. */
static Shape *
name_the_cells(const PivotSpec *spec, const NameTable *names, const int *slots, int nslots)
{
	int nvalues = list_length(spec->values);
	Shape *fixed = fixed_columns(spec);
	Shape *shape = shape_create();

	for (int i = 0; i < nslots * nvalues; i++)
	{
		const NameSlot *slot = &names->slots[slots[i / nvalues]];
		const char *whole_name = name_rules_format(&names->rules, i % nvalues, slot->label);
		Column column = value_at(spec->values, i % nvalues)->column;
		int namesake;

		column.name = name_shorten(whole_name);
		column.comment = column.name != whole_name ? slot->label : NULL;
		namesake = shape_find_exact(shape, column.name);
		if (namesake != NO_COLUMN && !names->rules.has_list && namesake / nvalues != i / nvalues)
			report_label_clash(names->shape,
							   &names->keys[names->slots[slots[namesake / nvalues]].key].key,
							   &names->keys[slot->key].key, column.name);
		if (namesake != NO_COLUMN || shape_find_exact(fixed, column.name) != NO_COLUMN)
			ereport(ERROR,
					(errcode(ERRCODE_DUPLICATE_COLUMN),
					 errmsg("key \"%s\" wants the name \"%s\", which another column has",
							text_for_message(slot->label), column.name),
					 errhint("Give the keys' columns a prefix, as in name_format => 'k_{name}'.")));
		shape_add_copy(shape, &column);
	}
	return shape;
}

/* The value whose name_format the name fits best, or -1. */
static int
value_for_name(const NameRules *rules, const char *name)
{
	const char *folded = name_fold(name);
	Size length = strlen(folded);
	Size best_length = 0;
	int best = -1;

	for (int i = 0; i < list_length(rules->prefixes); i++)
	{
		const char *prefix = name_fold(strVal(list_nth(rules->prefixes, i)));
		const char *suffix = name_fold(strVal(list_nth(rules->suffixes, i)));
		Size fixed = strlen(prefix) + strlen(suffix);

		if (fixed < length && fixed >= best_length &&
			strncmp(folded, prefix, strlen(prefix)) == 0 &&
			strcmp(folded + length - strlen(suffix), suffix) == 0)
		{
			best = i;
			best_length = fixed;
		}
	}
	return best;
}

/* A column that keys such as 'Jan' and 'JAN' both fit would else stay empty. */
static void
refuse_rival_cells(const char *name, const Shape *cells, const int *match)
{
	const char *folded = name_fold(name);
	const char *rival = NULL;

	for (int i = 0; i < cells->ncolumns; i++)
	{
		const char *cell = cells->columns[i].name;

		if (match[i] != NO_COLUMN || strcmp(name_fold(cell), folded) != 0)
			continue;
		if (rival != NULL)
			ereport(ERROR, (errcode(ERRCODE_AMBIGUOUS_COLUMN),
							errmsg("column \"%s\" could be \"%s\" or \"%s\"", name, rival, cell),
							errhint("List both in double quotes, or make them one key with "
									"lower() in names_from.")));
		rival = cell;
	}
}

/* Keep the cells that the caller's list has, and make up empty ones for the rest of it. */
static void
add_wanted_cells(PivotColumns *columns, const PivotSpec *spec, const NameTable *names,
				 const int *slots, const Shape *cells)
{
	int nvalues = list_length(spec->values);
	const Shape *wanted = wanted_for_keys(spec);
	const int *match = shape_match(cells, wanted);
	bool *is_taken = palloc0_array(bool, wanted->ncolumns);

	for (int i = 0; i < cells->ncolumns; i++)
	{
		Column column = cells->columns[i];

		if (match[i] == NO_COLUMN)
			continue;
		column.name = wanted->columns[match[i]].name;
		is_taken[match[i]] = columns->slot_is_shown[slots[i / nvalues]] = true;
		add_cell_column(columns, &column, slots[i / nvalues], i % nvalues);
	}
	for (int i = 0; i < cells->ncolumns; i++)
	{
		if (match[i] == NO_COLUMN && columns->slot_is_shown[slots[i / nvalues]])
			ereport(
				ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN),
				 errmsg("the column definition list lacks column \"%s\"", cells->columns[i].name),
				 errhint("List every value of a key, or let etl.pivot_sql write the list.")));
	}
	for (int i = 0; i < wanted->ncolumns; i++)
	{
		Column column;
		int value;

		if (is_taken[i])
			continue;
		refuse_rival_cells(wanted->columns[i].name, cells, match);
		value = value_for_name(&names->rules, wanted->columns[i].name);
		if (value < 0 || names->rules.has_list)
			continue;
		column = value_at(spec->values, value)->column;
		column.name = wanted->columns[i].name;
		add_cell_column(columns, &column, NO_SLOT, value);
	}
}

/* Unless the keys are listed, all input must have been read. */
PivotColumns *
pivot_columns_settle(const PivotSpec *spec, const NameTable *names)
{
	PivotColumns *columns = palloc0(sizeof(PivotColumns));
	int nvalues = list_length(spec->values);
	int nslots;
	const int *slots = name_table_sorted_slots(names, &nslots);
	const Shape *cells;

	check_column_count(spec, names->overflowed ? name_table_count(names) : nslots);
	cells = name_the_cells(spec, names, slots, nslots);

	columns->shape = row_key_columns(spec);
	columns->nkeys = columns->shape->ncolumns;
	columns->cells = palloc_array(CellColumn, cells->ncolumns + list_length(spec->extras) +
												  (spec->wanted ? spec->wanted->ncolumns : 0));
	columns->slot_is_shown = palloc0_array(bool, names->nslots);

	if (spec->wanted != NULL)
		add_wanted_cells(columns, spec, names, slots, cells);
	for (int i = 0; i < cells->ncolumns && spec->wanted == NULL; i++)
	{
		columns->slot_is_shown[slots[i / nvalues]] = true;
		add_cell_column(columns, &cells->columns[i], slots[i / nvalues], i % nvalues);
	}
	for (int i = 0; i < list_length(spec->extras); i++)
		add_cell_column(columns, &value_at(spec->extras, i)->column, EXTRAS_SLOT, i);
	return columns;
}

void
report_unmatched_keys(const char *labels, bool several)
{
	ereport(ERROR, (errcode(ERRCODE_DATA_EXCEPTION),
					several ? errmsg("pivot keys have no column: %s", labels)
							: errmsg("a pivot key has no column: %s", labels),
					errhint("Give each key a column, or pass unmatched => 'skip'.")));
}

/* Count the input's rows, and refuse or report those whose key has no column. */
void
pivot_account_for_keys(Run *run, StepReport *report, const PivotColumns *columns,
					   const NameTable *names)
{
	int64 unmatched_rows = names->untracked_rows;
	List *unmatched = NIL;
	char *labels;

	report->rows_in += names->untracked_rows;
	for (int i = 0; i < name_table_count(names); i++)
	{
		const NameKey *key = &names->keys[i];

		report->rows_in += key->rows;
		if (key->rows > 0 && (key->slot == NO_SLOT || !columns->slot_is_shown[key->slot]))
		{
			unmatched = lappend_int(unmatched, i);
			unmatched_rows += key->rows;
		}
	}
	if (unmatched_rows == 0)
		return;

	labels = names_for_message(name_table_sorted_labels(names, unmatched));
	if (names->untracked_rows > 0)
		labels = psprintf("%s, at least", labels);
	if (!names->rules.skips_unmatched)
		report_unmatched_keys(labels, list_length(unmatched) > 1);
	report->rows_skipped += unmatched_rows;
	run_note(run, report, psprintf("skipped keys: %s", labels));
}
