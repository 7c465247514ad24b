/*
 * key_hashes.c
 *		A quick proof that no key occurs twice.
 *
 * Equal keys have equal hashes, so a set of the hashes alone can clear an input.
 * It can never convict one: that is left to a query.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "core/prefetch.h"
#include "output/key_hashes.h"

#define VACANT 0

typedef struct HashSet
{
	Consumer consumer;
	const Shape *shape;
	const List *key;
	FmgrInfo **functions; /* for each column of the key */
	MemoryContext scratch;
	uint64 *slots;
	uint64 nslots;
	bool has_clash;
} HashSet;

static uint64
hash_key(const HashSet *set, const Row *row)
{
	uint64 hash = 0;
	ListCell *cell;

	foreach(cell, set->key)
	{
		FmgrInfo *function = set->functions[foreach_current_index(cell)];
		Datum value = row->values[lfirst_int(cell)];

		/* These two fold their value to 32 bits first, so large inputs would always clash. */
		if (function->fn_oid != F_HASHINT8EXTENDED && function->fn_oid != F_TIMESTAMP_HASH_EXTENDED)
			value = FunctionCall2Coll(function, set->shape->columns[lfirst_int(cell)].collation,
									  value, UInt64GetDatum(0));
		hash = (hash ^ (hash >> 29) ^ DatumGetUInt64(value)) * UINT64CONST(0x9E3779B97F4A7C15);
	}
	return hash == VACANT ? 1 : hash;
}

static inline uint64
home_slot(const HashSet *set, uint64 hash)
{
	return (uint64) (((uint128) hash * set->nslots) >> 64);
}

static void
add_hashes(Consumer *self, const Batch *batch)
{
	HashSet *set = (HashSet *) self;
	uint64 hashes[BATCH_ROWS];
	MemoryContext caller;

	if (set->has_clash)
		return;
	caller = MemoryContextSwitchTo(set->scratch);
	for (int i = 0; i < batch->nrows; i++)
	{
		CHECK_FOR_INTERRUPTS();
		hashes[i] = hash_key(set, &batch->rows[i]);
		prefetch(&set->slots[home_slot(set, hashes[i])]);
		MemoryContextReset(set->scratch);
	}
	MemoryContextSwitchTo(caller);

	for (int i = 0; i < batch->nrows; i++)
	{
		uint64 slot = home_slot(set, hashes[i]);

		while (set->slots[slot] != VACANT && set->slots[slot] != hashes[i])
			slot = slot + 1 < set->nslots ? slot + 1 : 0;
		set->has_clash |= set->slots[slot] != VACANT;
		set->slots[slot] = hashes[i];
	}
}

/* False also if a type has no hash, or the set no room.  No key may be null. */
bool
key_hashes_all_differ(Spool *rows, const List *key)
{
	HashSet set = {{add_hashes}, rows->shape, key, palloc_array(FmgrInfo *, list_length(key))};
	uint64 nrows = spool_count(rows);
	ListCell *cell;

	set.nslots = Min(nrows * 3 / 2 + 1, get_hash_memory_limit() / sizeof(uint64));
	if (set.nslots <= nrows + nrows / 8)
		return false;
	foreach(cell, key)
	{
		TypeCacheEntry *type = lookup_type_cache(rows->shape->columns[lfirst_int(cell)].type,
												 TYPECACHE_HASH_EXTENDED_PROC_FINFO);

		if (!OidIsValid(type->hash_extended_proc))
			return false;
		set.functions[foreach_current_index(cell)] = &type->hash_extended_proc_finfo;
	}
	set.scratch = AllocSetContextCreate(CurrentMemoryContext, "etl key hash", ALLOCSET_SMALL_SIZES);
	set.slots = palloc_extended(set.nslots * sizeof(uint64), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	spool_replay(rows, &set.consumer);
	pfree(set.slots);
	MemoryContextDelete(set.scratch);
	return !set.has_clash;
}
