/*
 * group.h
 *		The state of etl.pivot_agg and etl.pivot_jsonb: one group's cells.
 *
 * Functions here keep groups in the memory context that they are given, and
 * may leave garbage in the current one.
 */
#ifndef ETL_GROUP_H
#define ETL_GROUP_H

#include "pivot/cell.h"
#include "pivot/name_table.h"
#include "pivot/slab.h"

/* What a call of the aggregate was given.  Workers send it with each group. */
typedef struct GroupKind
{
	Oid name_type;
	Oid name_collation;
	Oid value_type;
	Oid value_collation;
	Reduction reduction;
} GroupKind;

/* Where an input row holds the call's arguments. */
typedef struct GroupColumns
{
	int name;
	int value;
	int filter; /* a boolean, or NO_COLUMN */
} GroupColumns;

/* The state of any one aggregate fits. */
typedef struct LoneCell
{
	int64 words[2];
} LoneCell;

typedef struct CellGroup CellGroup;

/*
 * With many groups, the time goes into cache misses.  So in one memory context
 * at a time, groups are packed into slabs, and a row that comes alone waits for
 * the next one while its group is fetched.
 */
typedef struct HotContext
{
	MemoryContext memory; /* NULL again once it has been reset */
	int ngroups;
	Slab slab;
	CellGroup *waiting; /* or NULL */
	int waiting_key;
	LoneCell waiting_cell;
} HotContext;

/* What all groups of one call share, so that a key is looked at only once. */
typedef struct GroupCommon
{
	GroupKind kind;
	GroupColumns columns;
	CellLayout layout;
	NameTable *names;
	Size entry_size;
	HotContext hot;
} GroupCommon;

typedef struct GroupEntry
{
	int64 number; /* of the key, plus one; 0 if the entry is free */
	char cell[FLEXIBLE_ARRAY_MEMBER];
} GroupEntry;

/*
 * The cells of one group, hashed by key number.  Where groups share their
 * keys, no two numbers collide and this is simply an array.
 */
struct CellGroup
{
	GroupCommon *common;
	int capacity; /* a power of two */
	int count;
	char *entries; /* at first, right behind this struct */
};

/* Those that take a pointer to a group create the group if it is NULL. */
extern GroupCommon *group_common_create(const GroupKind *kind, GroupColumns columns);
extern void group_add_row(GroupCommon *common, CellGroup **group, Row *row, MemoryContext memory);
extern void group_finish_rows(GroupCommon *common);
extern void groups_add(GroupCommon *common, char *const *outer_cells, int offset,
					   const Batch *batch, MemoryContext memory);
extern void group_merge(CellGroup **group, const CellGroup *other, MemoryContext memory);
extern void group_write(const CellGroup *group, StringInfo out);
extern void group_read(GroupCommon *common, CellGroup **group, char **cursor, MemoryContext memory);

static inline GroupEntry *
group_entry(const CellGroup *group, int index)
{
	return (GroupEntry *) (group->entries + index * group->common->entry_size);
}

/* The key's entry, or the free one that it would take. */
static inline GroupEntry *
group_find_entry(const CellGroup *group, int key)
{
	int mask = group->capacity - 1;

	for (int i = key & mask, step = 1;; i = (i + step++) & mask)
	{
		GroupEntry *entry = group_entry(group, i);

		if (entry->number == key + 1 || entry->number == 0)
			return entry;
	}
}

#endif /* ETL_GROUP_H */
