/*
 * key_table.c
 *		A hash table that numbers distinct keys 0, 1, 2 and so on.
 *
 * The server's TupleHashTable looks up one slot at a time through the
 * expression engine, which would take most of a pivot's time.  This one looks
 * up a batch, so that the cache misses overlap.
 *
 * Comparing may detoast into the current memory context.
 */
#include "postgres.h"

#include "storage/shmem.h"

#include "core/prefetch.h"
#include "pivot/datum_io.h"
#include "pivot/key_column.h"

/* So few keys stay in the cache, and need no prefetching. */
#define CACHED_KEYS 1024

#define FIRST_CAPACITY		   32
#define FIRST_BUCKET_BITS	   9
#define SPARSE_BUCKETS_PER_KEY 32
#define MAX_SPARSE_BUCKETS	   4096
#define NULL_HASH			   0x5bd1e995U

/* The hash's top bits choose the bucket.  At most half of them are in use. */
typedef struct Bucket
{
	uint32 hash;
	int32 number; /* the key's index plus one; 0 if empty */
} Bucket;

/* Forget all keys.  Their memory is the owner's to reset, before this call. */
void
key_table_start_afresh(KeyTable *table)
{
	Size nvalues = (Size) table->ncolumns * FIRST_CAPACITY;

	table->count = 0;
	table->bucket_bits = FIRST_BUCKET_BITS;
	table->buckets = MemoryContextAllocZero(table->memory, sizeof(Bucket) << FIRST_BUCKET_BITS);
	table->values = MemoryContextAlloc(table->memory, nvalues * sizeof(Datum));
	table->nulls = MemoryContextAlloc(table->memory, nvalues * sizeof(bool));
	if (table->layout == LAYOUT_VARLENA)
		table->digests = MemoryContextAlloc(table->memory, nvalues * sizeof(Digest));
}

KeyTable *
key_table_create(const Column *columns, int ncolumns, KeyEquality equality, MemoryContext memory)
{
	KeyTable *table = palloc0(sizeof(KeyTable));
	const KeyColumn *only;

	table->ncolumns = ncolumns;
	table->columns = palloc0_array(KeyColumn, ncolumns);
	table->memory = memory;
	for (int i = 0; i < ncolumns; i++)
		key_column_prepare(&table->columns[i], &columns[i], equality);

	only = ncolumns == 1 ? table->columns : NULL;
	if (only != NULL && only->comparing == COMPARE_WORD)
		table->layout = only->length <= sizeof(uint32) ? LAYOUT_NARROW : LAYOUT_WORD;
	else if (only != NULL && only->comparing == COMPARE_BYTES && only->length == -1)
		table->layout = LAYOUT_VARLENA;
	else
		table->layout = LAYOUT_GENERAL;
	key_table_start_afresh(table);
	return table;
}

static pg_attribute_always_inline uint32
hash_of_key(const KeyTable *table, Layout layout, const Row *key)
{
	uint32 hash = 0;

	if (layout != LAYOUT_GENERAL)
		return key->nulls[0] ? NULL_HASH : hash_of_value(table->columns, layout, key->values[0]);
	for (int i = 0; i < table->ncolumns; i++)
	{
		uint32 part =
			key->nulls[i] ? NULL_HASH : hash_of_value(&table->columns[i], layout, key->values[i]);

		hash = hash_of_word((uint64) hash << 32 | part);
	}
	return hash;
}

static pg_attribute_always_inline bool
key_is_at(const KeyTable *table, Layout layout, int index, const Row *key)
{
	int ncolumns = layout == LAYOUT_GENERAL ? table->ncolumns : 1;
	Size first = (Size) index * ncolumns;

	for (int i = 0; i < ncolumns; i++)
	{
		if (key->nulls[i] != table->nulls[first + i] ||
			(!key->nulls[i] &&
			 !values_equal(&table->columns[i], layout, key->values[i], table->values[first + i])))
			return false;
	}
	return true;
}

static inline uint32
home_bucket(const KeyTable *table, uint32 hash)
{
	return hash >> (32 - table->bucket_bits);
}

static inline uint32
next_bucket(const KeyTable *table, uint32 bucket)
{
	return (bucket + 1) & ((1U << table->bucket_bits) - 1);
}

int
key_table_find(const KeyTable *table, uint32 hash, const Row *key)
{
	for (uint32 i = home_bucket(table, hash);; i = next_bucket(table, i))
	{
		Bucket bucket = table->buckets[i];

		if (bucket.number == 0)
			return NO_KEY;
		if (bucket.hash == hash && key_is_at(table, table->layout, bucket.number - 1, key))
			return bucket.number - 1;
	}
}

uint32
key_table_hash(const KeyTable *table, const Row *key)
{
	return hash_of_key(table, table->layout, key);
}

/* Give each hash the key of the first bucket that has it, or NO_KEY. */
static pg_attribute_always_inline void
find_hashes(const KeyTable *table, const uint32 *hashes, int count, int32 *found)
{
	const Bucket *buckets = table->buckets;
	int shift = 32 - table->bucket_bits;

	for (int i = 0; i < count; i++)
	{
		uint32 bucket = hashes[i] >> shift;

		while (unlikely(buckets[bucket].hash != hashes[i] && buckets[bucket].number != 0))
			bucket = next_bucket(table, bucket);
		found[i] = buckets[bucket].number - 1;
	}
}

static pg_attribute_always_inline void
find_rows(KeyTable table, Layout layout, Batch batch, int first_column, int32 *found)
{
	bool is_large = table.count > CACHED_KEYS;
	bool needs_check = layout != LAYOUT_NARROW;
	uint32 hashes[BATCH_ROWS];

	for (int i = 0; i < batch.nrows; i++)
	{
		Row key = key_of_row(&batch.rows[i], first_column);

		hashes[i] = hash_of_key(&table, layout, &key);
		needs_check |= hashes[i] == NULL_HASH;
		if (is_large)
			prefetch(&table.buckets[home_bucket(&table, hashes[i])]);
	}
	find_hashes(&table, hashes, batch.nrows, found);
	if (!needs_check)
		return;

	for (int i = 0; i < batch.nrows && is_large; i++)
		prefetch(key_table_key(&table, Max(found[i], 0)).values);
	for (int i = 0; i < batch.nrows; i++)
	{
		Row key = key_of_row(&batch.rows[i], first_column);

		if (found[i] != NO_KEY && unlikely(!key_is_at(&table, layout, found[i], &key)))
			found[i] = key_table_find(&table, hashes[i], &key);
	}
}

/* The same for one string, whose digest usually settles the matter. */
static void
find_strings(KeyTable table, Batch batch, int column, int32 *found)
{
	bool is_large = table.count > CACHED_KEYS;
	uint32 hashes[BATCH_ROWS];
	Digest digests[BATCH_ROWS];

	for (int i = 0; i < batch.nrows; i++)
	{
		digests[i] = digest_of_key(&batch.rows[i], column);
		hashes[i] = batch.rows[i].nulls[column] ? NULL_HASH : hash_of_digest(digests[i]);
		if (is_large)
			prefetch(&table.buckets[home_bucket(&table, hashes[i])]);
	}
	find_hashes(&table, hashes, batch.nrows, found);
	for (int i = 0; i < batch.nrows && is_large; i++)
		prefetch(&table.digests[Max(found[i], 0)]);
	for (int i = 0; i < batch.nrows; i++)
	{
		const Digest *stored = &table.digests[Max(found[i], 0)];

		if (found[i] != NO_KEY &&
			(stored->front != digests[i].front || stored->back != digests[i].back ||
			 (stored->back & DIGEST_LENGTH_MASK) > MAX_DIGEST_BYTES))
		{
			Row key = key_of_row(&batch.rows[i], column);

			found[i] = key_table_find(&table, hashes[i], &key);
		}
	}
}

/* Each row's key index, or NO_KEY. */
void
key_table_find_rows(const KeyTable *table, const Batch *batch, int first_column, int32 *found)
{
	switch ((Layout) table->layout)
	{
		case LAYOUT_NARROW:
			find_rows(*table, LAYOUT_NARROW, *batch, first_column, found);
			break;
		case LAYOUT_WORD:
			find_rows(*table, LAYOUT_WORD, *batch, first_column, found);
			break;
		case LAYOUT_VARLENA:
			find_strings(*table, *batch, first_column, found);
			break;
		case LAYOUT_GENERAL:
			find_rows(*table, LAYOUT_GENERAL, *batch, first_column, found);
			break;
	}
}

static void
place(KeyTable *table, Bucket bucket)
{
	uint32 i = home_bucket(table, bucket.hash);

	while (table->buckets[i].number != 0)
		i = next_bucket(table, i);
	table->buckets[i] = bucket;
}

static void
grow_buckets(KeyTable *table)
{
	Bucket *old = table->buckets;
	Size nold = (Size) 1 << table->bucket_bits;

	table->buckets = MemoryContextAllocExtended(table->memory, 2 * nold * sizeof(Bucket),
												MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	table->bucket_bits++;
	for (Size i = 0; i < nold; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (old[i].number != 0)
			place(table, old[i]);
	}
	pfree(old);
}

static void
grow_keys(KeyTable *table)
{
	Size nvalues = mul_size(2 * (Size) table->count, table->ncolumns);

	table->values = repalloc_huge(table->values, mul_size(nvalues, sizeof(Datum)));
	table->nulls = repalloc_huge(table->nulls, nvalues * sizeof(bool));
	if (table->layout == LAYOUT_VARLENA)
		table->digests = repalloc_huge(table->digests, nvalues * sizeof(Digest));
}

/* A collision costs a mispredicted branch, so a table that can afford to stays sparse. */
static bool
is_crowded(const KeyTable *table)
{
	Size nbuckets = (Size) 1 << table->bucket_bits;

	return table->count >= nbuckets / (nbuckets < MAX_SPARSE_BUCKETS ? SPARSE_BUCKETS_PER_KEY : 2);
}

/* Copy in a key that is not there yet.  The caller keeps the count below 2^30. */
int
key_table_add(KeyTable *table, uint32 hash, const Row *key)
{
	Row stored;

	if (table->count >= FIRST_CAPACITY && (table->count & (table->count - 1)) == 0)
		grow_keys(table);
	if (is_crowded(table))
		grow_buckets(table);
	stored = key_table_key(table, table->count);
	for (int i = 0; i < table->ncolumns; i++)
	{
		const KeyColumn *column = &table->columns[i];

		stored.nulls[i] = key->nulls[i];
		stored.values[i] = key->nulls[i] ? 0
										 : datum_keep(key->values[i], column->by_value,
													  column->length, table->memory);
	}
	if (table->layout == LAYOUT_VARLENA)
		table->digests[table->count] = digest_of_key(&stored, 0);
	place(table, (Bucket){hash, ++table->count});
	return table->count - 1;
}

void
key_write(const KeyTable *table, const Row *key, StringInfo out)
{
	for (int i = 0; i < table->ncolumns; i++)
		datum_write(out, key->values[i], key->nulls[i], table->columns[i].by_value,
					table->columns[i].length);
}

/* Values passed by reference are made in the current memory context. */
void
key_read(const KeyTable *table, char **cursor, Row *key)
{
	for (int i = 0; i < table->ncolumns; i++)
		key->values[i] = datumRestore(cursor, &key->nulls[i]);
}
