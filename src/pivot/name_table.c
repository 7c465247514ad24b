/*
 * name_table.c
 *		The keys that name a pivot's columns, and the slot of cells of each.
 *
 * A row's key is first looked up byte for byte, which is quick for any type.
 * Only a spelling not seen before is compared by its type and given a label.
 *
 * Resolving a key leaves garbage in the current memory context.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "nodes/value.h"
#include "utils/lsyscache.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

#include "core/names.h"
#include "pivot/datum_io.h"
#include "pivot/label.h"
#include "pivot/name_table.h"

#define FIRST_CAPACITY 16

/* A key that no column wants may come again in a spelling that one does. */
#define SPARE_SLOTS 256

/* Make room for one more element in an array that doubles at powers of two. */
static void *
make_room(void *array, int count, Size element_size)
{
	if (count < FIRST_CAPACITY || (count & (count - 1)) != 0)
		return array;
	return repalloc(array, 2 * element_size * count);
}

char *
name_rules_format(const NameRules *rules, int value, const char *label)
{
	return psprintf("%s%s%s", strVal(list_nth(rules->prefixes, value)), label,
					strVal(list_nth(rules->suffixes, value)));
}

void
report_too_many_columns(const char *count, int limit)
{
	ereport(ERROR,
			(errcode(ERRCODE_TOO_MANY_COLUMNS),
			 errmsg("the pivot would have %s columns, and the limit is %d", count, limit),
			 errhint("List the keys you need in \"names\", or collect each row's cells in one "
					 "value with etl.pivot_jsonb.")));
}

static int
add_slot(NameTable *table, const char *label, int key)
{
	table->slots = make_room(table->slots, table->nslots, sizeof(NameSlot));
	table->slots[table->nslots] = (NameSlot){MemoryContextStrdup(table->memory, label), key};
	return table->nslots++;
}

static void
spell(NameTable *table, NameKey *entry, const Row *key, const char *label)
{
	int ncolumns = table->shape->ncolumns;

	entry->label = MemoryContextStrdup(table->memory, label);
	entry->key.values = MemoryContextAllocZero(table->memory, ncolumns * sizeof(Datum));
	entry->key.nulls = MemoryContextAlloc(table->memory, ncolumns * sizeof(bool));
	for (int i = 0; i < ncolumns; i++)
	{
		int16 length;
		bool by_value;

		get_typlenbyval(table->shape->columns[i].type, &length, &by_value);
		entry->key.nulls[i] = key->nulls[i];
		if (!key->nulls[i])
			entry->key.values[i] = datum_keep(key->values[i], by_value, length, table->memory);
	}
}

static NameKey *
add_key(NameTable *table, uint32 hash, const Row *key, const char *label)
{
	NameKey *entry;

	table->keys = make_room(table->keys, name_table_count(table), sizeof(NameKey));
	entry = &table->keys[key_table_add(table->by_type, hash, key)];
	*entry = (NameKey){.slot = NO_SLOT};
	spell(table, entry, key, label);
	return entry;
}

static int
slot_labelled(const NameTable *table, const char *label)
{
	for (int i = 0; i < table->nslots; i++)
	{
		if (strcmp(table->slots[i].label, label) == 0)
			return i;
	}
	return NO_SLOT;
}

static COMPAT_NORETURN void
report_listed_twice(const char *label)
{
	ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("key \"%s\" is listed twice in names", text_for_message(label))));
}

/*
 * A listed key of one column is read as its type, so that '1.0' finds 1.00.
 * One of several columns cannot be cut apart again, and matches by its label.
 */
static void
add_listed(NameTable *table, const char *listed)
{
	Datum value;
	bool isnull;
	Row key = {.values = &value, .nulls = &isnull};
	bool is_typed = table->shape->ncolumns == 1;
	const char *label = listed;
	uint32 hash = 0;

	if (is_typed)
	{
		value = key_from_label(listed, table->shape->columns[0].type, &isnull);
		label = key_label(table->shape, &key);
		hash = key_table_hash(table->by_type, &key);
	}
	if (is_typed ? key_table_find(table->by_type, hash, &key) != NO_KEY
				 : slot_labelled(table, label) != NO_SLOT)
		report_listed_twice(listed);

	if (is_typed)
	{
		NameKey *entry = add_key(table, hash, &key, label);

		entry->is_listed = true;
		entry->slot = add_slot(table, label, entry - table->keys);
	}
	else
		add_slot(table, label, NO_KEY);
}

NameTable *
name_table_create(const Shape *shape, const NameRules *rules)
{
	NameTable *table = palloc0(sizeof(NameTable));
	ListCell *cell;

	table->shape = shape;
	table->rules = *rules;
	table->memory = CurrentMemoryContext;
	table->by_type = key_table_create(shape->columns, shape->ncolumns, KEYS_BY_TYPE, table->memory);
	table->by_image =
		key_table_create(shape->columns, shape->ncolumns, KEYS_BY_IMAGE, table->memory);
	table->keys = palloc_array(NameKey, FIRST_CAPACITY);
	table->image_keys = palloc_array(int32, FIRST_CAPACITY);
	table->slots = palloc_array(NameSlot, FIRST_CAPACITY);
	table->spare_slots = keys_have_one_label(shape) ? 0 : SPARE_SLOTS;
	foreach(cell, rules->listed)
		add_listed(table, strVal(lfirst(cell)));
	return table;
}

/* Might the caller's list have a column for it?  That is settled when all keys are known. */
static bool
is_wanted(const NameRules *rules, const char *label)
{
	for (int value = 0; value < list_length(rules->prefixes); value++)
	{
		const char *name = name_shorten(name_rules_format(rules, value, label));

		if (list_member(rules->wanted, makeString(name_fold(name))))
			return true;
	}
	return false;
}

/* Has the caller asked for a column under this very spelling? */
static bool
is_asked_for(const NameTable *table, const char *label)
{
	if (table->rules.has_list)
		return slot_labelled(table, label) != NO_SLOT;
	return table->rules.has_wanted && is_wanted(&table->rules, label);
}

static COMPAT_NORETURN void
report_late_spelling(const char *label)
{
	ereport(ERROR, (errcode(ERRCODE_DATA_EXCEPTION),
					errmsg("pivot key \"%s\" also occurs in a spelling that has no column",
						   text_for_message(label)),
					errhint("Give equal keys one spelling with an expression in names_from.")));
}

/* Of 'Jan' and 'JAN' under a case-blind collation, the same wins in any order. */
static void
consider_spelling(NameTable *table, NameKey *entry, const Row *key, const char *label)
{
	int order = strcmp(label, entry->label);
	int preference;

	if (entry->is_listed || order == 0)
		return;
	preference = is_asked_for(table, label) - is_asked_for(table, entry->label);
	if (preference > 0 && (entry->slot == NO_SLOT || entry->lacks_rows))
		report_late_spelling(label);
	if (preference == 0 && table->rules.has_list && entry->slot != NO_SLOT)
		report_listed_twice(label);
	if (preference < 0 || (preference == 0 && order > 0))
		return;
	spell(table, entry, key, label);
	if (entry->slot != NO_SLOT)
		table->slots[entry->slot].label = entry->label;
}

static int
slot_for_new_key(NameTable *table, const Row *key, const char *label)
{
	int number = name_table_count(table);

	if (table->rules.has_list)
	{
		int slot = slot_labelled(table, label);

		if (slot == NO_SLOT)
			return NO_SLOT;
		if (table->slots[slot].key != NO_KEY)
			report_label_clash(table->shape, &table->keys[table->slots[slot].key].key, key, label);
		table->slots[slot].key = number;
		return slot;
	}
	if (table->rules.has_wanted && table->nslots >= table->spare_slots &&
		!is_wanted(&table->rules, label))
		return NO_SLOT;
	if (table->nslots < table->rules.max_slots)
		return add_slot(table, label, number);
	table->overflowed = true;
	return NO_SLOT;
}

static int
resolve_by_type(NameTable *table, const Row *key)
{
	uint32 hash = key_table_hash(table->by_type, key);
	int number = key_table_find(table->by_type, hash, key);
	const char *label = key_label(table->shape, key);
	int slot;

	CHECK_FOR_INTERRUPTS();
	if (number != NO_KEY)
	{
		consider_spelling(table, &table->keys[number], key, label);
		return number;
	}

	slot = slot_for_new_key(table, key, label);
	if (slot == NO_SLOT && name_table_count(table) >= table->rules.max_keys)
	{
		if (table->rules.max_slots == 0 && !table->rules.has_list)
			ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
							errmsg("a pivot aggregate can take at most %d distinct keys",
								   table->rules.max_keys)));
		if (table->overflowed)
			report_too_many_columns(psprintf("more than %d", table->rules.max_keys),
									MaxHeapAttributeNumber);
		return NO_KEY;
	}
	add_key(table, hash, key, label)->slot = slot;
	return name_table_count(table) - 1;
}

/* The key's number; NO_KEY for an unmatched one past max_keys. */
int
name_table_resolve(NameTable *table, const Row *key)
{
	KeyTable *images = table->by_image;
	uint32 hash = key_table_hash(images, key);
	int image = key_table_find(images, hash, key);
	int number;

	if (image != NO_KEY)
		return table->image_keys[image];
	number = resolve_by_type(table, key);
	if (number != NO_KEY && images->count < 2 * table->rules.max_keys)
	{
		table->image_keys = make_room(table->image_keys, images->count, sizeof(int32));
		table->image_keys[key_table_add(images, hash, key)] = number;
	}
	return number;
}

/* The same for a batch.  Rows marked in "ignored", which may be NULL, have no key. */
void
name_table_resolve_rows(NameTable *table, const Batch *batch, int first_column, const bool *ignored,
						int32 *keys)
{
	key_table_find_rows(table->by_image, batch, first_column, keys);
	for (int i = 0; i < batch->nrows; i++)
	{
		if (likely(keys[i] != NO_KEY))
			keys[i] = table->image_keys[keys[i]];
		else if (ignored == NULL || !ignored[i])
		{
			Row key = key_of_row(&batch->rows[i], first_column);

			keys[i] = name_table_resolve(table, &key);
		}
	}
}

typedef struct KeyOrder
{
	const NameTable *table;
	SortSupport columns; /* without a comparator where the type has no order */
} KeyOrder;

static int
compare_keys(const void *a, const void *b, void *arg)
{
	const KeyOrder *order = arg;
	const NameKey *left = &order->table->keys[*(const int *) a];
	const NameKey *right = &order->table->keys[*(const int *) b];

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < order->table->shape->ncolumns && order->columns[i].comparator; i++)
	{
		int result =
			ApplySortComparator(left->key.values[i], left->key.nulls[i], right->key.values[i],
								right->key.nulls[i], &order->columns[i]);

		if (result != 0)
			return result;
	}
	return strcmp(left->label, right->label);
}

static void
sort_keys(const NameTable *table, int *keys, int count)
{
	KeyOrder order = {table, palloc0_array(SortSupportData, table->shape->ncolumns)};

	for (int i = 0; i < table->shape->ncolumns; i++)
	{
		const Column *column = &table->shape->columns[i];
		Oid less = lookup_type_cache(column->type, TYPECACHE_LT_OPR)->lt_opr;

		order.columns[i].ssup_cxt = CurrentMemoryContext;
		order.columns[i].ssup_collation = column->collation;
		if (OidIsValid(less))
			PrepareSortSupportFromOrderingOp(less, &order.columns[i]);
	}
	qsort_arg(keys, count, sizeof(int), compare_keys, &order);
}

/* The slots, less spare ones, in the order of their columns: as listed, else by the keys' type. */
int *
name_table_sorted_slots(const NameTable *table, int *count)
{
	int *slots = palloc_array(int, table->nslots);

	*count = 0;
	for (int i = 0; i < table->nslots; i++)
	{
		if (table->rules.has_list)
			slots[(*count)++] = i;
		else if (i >= table->spare_slots || !table->rules.has_wanted ||
				 is_wanted(&table->rules, table->slots[i].label))
			slots[(*count)++] = table->slots[i].key;
	}
	if (table->rules.has_list)
		return slots;
	sort_keys(table, slots, *count);
	for (int i = 0; i < *count; i++)
		slots[i] = table->keys[slots[i]].slot;
	return slots;
}

/* The labels of a list of key numbers, for a message. */
List *
name_table_sorted_labels(const NameTable *table, const List *keys)
{
	int *numbers = palloc_array(int, list_length(keys));
	List *labels = NIL;

	for (int i = 0; i < list_length(keys); i++)
		numbers[i] = list_nth_int(keys, i);
	sort_keys(table, numbers, list_length(keys));
	for (int i = 0; i < list_length(keys); i++)
		labels = lappend(labels, text_for_message(table->keys[numbers[i]].label));
	return labels;
}

/* Hand over the rows counted since the last call, and say which key each slot has. */
void
name_table_write(NameTable *table, StringInfo out)
{
	const int64 end = -1;

	bytes_write(out, &table->nslots, sizeof(int));
	bytes_write(out, &table->untracked_rows, sizeof(int64));
	table->untracked_rows = 0;
	for (NameKey *entry = table->keys; entry < table->keys + name_table_count(table); entry++)
	{
		if (entry->slot == NO_SLOT && entry->rows == 0)
			continue;
		bytes_write(out, &entry->rows, sizeof(int64));
		bytes_write(out, &entry->slot, sizeof(int));
		key_write(table->by_image, &entry->key, out);
		entry->rows = 0;
	}
	bytes_write(out, &end, sizeof(int64));
}

/* Take in what another table wrote, and return our slot for each of its slots. */
int *
name_table_read(NameTable *table, char **cursor)
{
	int ncolumns = table->shape->ncolumns;
	Row key = {.values = palloc_array(Datum, ncolumns), .nulls = palloc_array(bool, ncolumns)};
	int nslots;
	int64 rows;
	int *slots;

	bytes_read(cursor, &nslots, sizeof(int));
	slots = palloc_array(int, nslots);
	bytes_read(cursor, &rows, sizeof(int64));
	table->untracked_rows += rows;
	for (bytes_read(cursor, &rows, sizeof(int64)); rows >= 0;
		 bytes_read(cursor, &rows, sizeof(int64)))
	{
		int theirs;
		int ours;

		CHECK_FOR_INTERRUPTS();
		bytes_read(cursor, &theirs, sizeof(int));
		key_read(table->by_image, cursor, &key);
		ours = name_table_tally(table, name_table_resolve(table, &key), rows);
		if (theirs != NO_SLOT)
			slots[theirs] = ours;
		else if (ours != NO_SLOT)
		{
			if (is_asked_for(table, table->slots[ours].label))
				report_late_spelling(table->slots[ours].label);
			table->keys[table->slots[ours].key].lacks_rows = true;
		}
	}
	return slots;
}
