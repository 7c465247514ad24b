/*
 * group.c
 *		The state of etl.pivot_agg and etl.pivot_jsonb: one group's cells.
 *
 * Unlike a pivot's grid, a group pays nothing for the keys that only other
 * groups have, so there may be any number of them.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "core/names.h"
#include "core/prefetch.h"
#include "pivot/datum_io.h"
#include "pivot/group.h"

#define MAX_KEYS	 1000000
#define MIN_CAPACITY 4

/* Up to this many keys, a new group expects to see them all. */
#define MAX_FIRST_CAPACITY 128

/* Fewer groups stay in the cache. */
#define MANY_GROUPS 256

GroupCommon *
group_common_create(const GroupKind *kind, GroupColumns columns)
{
	GroupCommon *common = palloc0(sizeof(GroupCommon));
	NameRules rules = {.max_keys = MAX_KEYS}; /* keys need no slots here */
	Shape *name = shape_create();

	if (!OidIsValid(reduction_result_type(kind->reduction, kind->value_type)))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_FUNCTION),
						errmsg("values of type %s cannot be combined that way",
							   format_type_be(kind->value_type)),
						errhint("Cast the value, or pass another \"how\".")));
	common->kind = *kind;
	common->columns = columns;
	cell_layout_add(&common->layout, kind->reduction, columns.value, kind->value_type,
					kind->value_collation);
	common->entry_size = offsetof(GroupEntry, cell) + common->layout.size;
	shape_add(name, "name", kind->name_type, -1, kind->name_collation);
	common->names = name_table_create(name, &rules);
	return common;
}

static void
forget_hot_context(void *common)
{
	((GroupCommon *) common)->hot = (HotContext){0};
}

static void
adopt_hot_context(GroupCommon *common, MemoryContext memory)
{
	MemoryContextCallback *callback = MemoryContextAlloc(memory, sizeof(MemoryContextCallback));

	*callback = (MemoryContextCallback){forget_hot_context, common};
	MemoryContextRegisterResetCallback(memory, callback);
	common->hot.memory = memory;
}

static void *
allocate_lasting(GroupCommon *common, Size size, MemoryContext memory)
{
	HotContext *hot = &common->hot;

	if (hot->memory == NULL)
		adopt_hot_context(common, memory);
	if (hot->memory != memory || ++hot->ngroups < MANY_GROUPS)
		return MemoryContextAllocZero(memory, size);
	return slab_allocate(&hot->slab, size, memory);
}

/* One entry always stays free, which ends every search. */
static inline int
most_entries(int capacity)
{
	return capacity - 1 - capacity / 8;
}

/* A group in the current context is on its way elsewhere, and gets room for only "count" keys. */
static CellGroup *
create_group(GroupCommon *common, int count, MemoryContext memory)
{
	bool lasts = memory != CurrentMemoryContext;
	int nkeys = name_table_count(common->names);
	int capacity = MIN_CAPACITY;
	CellGroup *group;
	Size size;

	if (lasts && nkeys <= most_entries(MAX_FIRST_CAPACITY))
		count = Max(count, nkeys);
	while (most_entries(capacity) < count)
		capacity *= 2;
	size = sizeof(CellGroup) + capacity * common->entry_size;
	group = lasts ? allocate_lasting(common, size, memory) : palloc0(size);
	*group = (CellGroup){common, capacity, 0, (char *) (group + 1)};
	return group;
}

static void
grow_group(CellGroup *group, MemoryContext memory)
{
	CellGroup old = *group;

	group->entries = MemoryContextAllocZero(memory, group->common->entry_size * 2 * old.capacity);
	group->capacity *= 2;
	for (int i = 0; i < old.capacity; i++)
	{
		const GroupEntry *entry = group_entry(&old, i);

		if (entry->number != 0)
			memcpy(group_find_entry(group, entry->number - 1), entry, group->common->entry_size);
	}
	if (old.entries != (char *) (group + 1))
		pfree(old.entries);
}

/* This may move the group's other cells. */
static inline char *
find_cell(CellGroup *group, int key, MemoryContext memory)
{
	GroupEntry *entry = group_find_entry(group, key);

	if (entry->number == 0)
	{
		if (group->count == most_entries(group->capacity))
		{
			grow_group(group, memory);
			entry = group_find_entry(group, key);
		}
		entry->number = key + 1;
		group->count++;
	}
	return entry->cell;
}

static COMPAT_NORETURN void
report_conflict(const GroupCommon *common, int key)
{
	ereport(ERROR,
			(errcode(ERRCODE_CARDINALITY_VIOLATION),
			 errmsg("more than one value for key \"%s\" in one group",
					text_for_message(common->names->keys[key].label)),
			 errhint("Say how to combine them with a last argument such as 'sum' or 'max'.")));
}

static inline void
merge_cell(CellGroup *group, int key, const void *cell, MemoryContext memory)
{
	if (cell_merge(&group->common->layout, find_cell(group, key, memory), cell, memory) !=
		NO_CONFLICT)
		report_conflict(group->common, key);
}

/* Where the key's entry most likely is, without waiting for the group to say. */
static inline void
prefetch_entry(const CellGroup *group, int key, Size entry_size)
{
	const char *entry = (const char *) (group + 1) + (uint32) key % MAX_FIRST_CAPACITY * entry_size;

	prefetch(group);
	prefetch(entry);
	prefetch(entry + entry_size - 1);
}

/* Call this before reading a group that group_add_row has filled. */
void
group_finish_rows(GroupCommon *common)
{
	HotContext *hot = &common->hot;
	CellGroup *group = hot->waiting;

	hot->waiting = NULL;
	if (group != NULL)
		merge_cell(group, hot->waiting_key, &hot->waiting_cell, hot->memory);
}

/* The row is made a cell of its own, which can wait unless it points into the row's memory. */
void
group_add_row(GroupCommon *common, CellGroup **group, Row *row, MemoryContext memory)
{
	HotContext *hot = &common->hot;
	Row name = key_of_row(row, common->columns.name);
	int key = name_table_resolve(common->names, &name);
	LoneCell lone = {{0}};
	char *cell = (char *) &lone;

	if (unlikely(*group == NULL))
		*group = create_group(common, 1, memory);
	(void) cells_add(common->layout.aggregates, &cell, &(Batch){1, row}, CurrentMemoryContext);
	group_finish_rows(common);
	if (hot->memory != memory || hot->ngroups < MANY_GROUPS ||
		cell_has_pointer(&common->layout, cell))
	{
		merge_cell(*group, key, cell, memory);
		return;
	}
	prefetch_entry(*group, key, common->entry_size);
	hot->waiting = *group;
	hot->waiting_key = key;
	hot->waiting_cell = lone;
}

/*
 * Add each row to the group that its outer cell, unless NULL, points to at
 * "offset".  Each stage runs over the whole batch, so that its misses overlap.
 */
void
groups_add(GroupCommon *common, char *const *outer_cells, int offset, const Batch *batch,
		   MemoryContext memory)
{
	int filter = common->columns.filter;
	int nrows = batch->nrows;
	bool ignored[BATCH_ROWS] = {0};
	int32 keys[BATCH_ROWS];
	CellGroup *groups[BATCH_ROWS];
	char *cells[BATCH_ROWS];
	bool have_moved = false;
	int conflict;

	for (int i = 0; i < nrows; i++)
		ignored[i] = outer_cells[i] == NULL ||
					 (filter != NO_COLUMN && (batch->rows[i].nulls[filter] ||
											  !DatumGetBool(batch->rows[i].values[filter])));
	name_table_resolve_rows(common->names, batch, common->columns.name, ignored, keys);
	for (int i = 0; i < nrows; i++)
	{
		CellGroup **group;

		groups[i] = NULL;
		if (ignored[i])
			continue;
		group = (CellGroup **) (outer_cells[i] + offset);
		if (unlikely(*group == NULL))
			*group = create_group(common, 1, memory);
		groups[i] = *group;
		prefetch_entry(*group, keys[i], common->entry_size);
	}
	for (int i = 0; i < nrows; i++)
	{
		int capacity;

		cells[i] = NULL;
		if (groups[i] == NULL)
			continue;
		capacity = groups[i]->capacity;
		cells[i] = find_cell(groups[i], keys[i], memory);
		have_moved |= groups[i]->capacity != capacity;
	}
	for (int i = 0; i < nrows && have_moved; i++)
	{
		if (groups[i] != NULL)
			cells[i] = group_find_entry(groups[i], keys[i])->cell;
	}
	conflict = cells_add(common->layout.aggregates, cells, batch, memory);
	if (conflict != NO_CONFLICT)
		report_conflict(common, keys[conflict]);
}

/* The other group has the same common part, or is NULL. */
void
group_merge(CellGroup **group, const CellGroup *other, MemoryContext memory)
{
	if (other == NULL)
		return;
	if (*group == NULL)
		*group = create_group(other->common, other->count, memory);
	for (int i = 0; i < other->capacity; i++)
	{
		const GroupEntry *entry = group_entry(other, i);

		if (entry->number != 0)
			merge_cell(*group, entry->number - 1, entry->cell, memory);
	}
}

/* The count, then each key and its cell.  Numbers would mean nothing to another process. */
void
group_write(const CellGroup *group, StringInfo out)
{
	const GroupCommon *common = group->common;

	bytes_write(out, &group->count, sizeof(int));
	for (int i = 0; i < group->capacity; i++)
	{
		const GroupEntry *entry = group_entry(group, i);

		if (entry->number == 0)
			continue;
		key_write(common->names->by_image, &common->names->keys[entry->number - 1].key, out);
		cell_write(&common->layout, entry->cell, out);
	}
}

/* Merge in what group_write wrote. */
void
group_read(GroupCommon *common, CellGroup **group, char **cursor, MemoryContext memory)
{
	int count;

	bytes_read(cursor, &count, sizeof(int));
	if (*group == NULL)
		*group = create_group(common, count, memory);
	for (int i = 0; i < count; i++)
	{
		LoneCell incoming;
		Datum value;
		bool isnull;
		Row key = {.values = &value, .nulls = &isnull};

		CHECK_FOR_INTERRUPTS();
		key_read(common->names->by_image, cursor, &key);
		cell_read(&common->layout, cursor, (char *) &incoming);
		merge_cell(*group, name_table_resolve(common->names, &key), &incoming, memory);
	}
}
