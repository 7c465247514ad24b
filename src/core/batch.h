/*
 * batch.h
 *		How rows travel: a source pushes batches into a consumer.
 *
 * This is all that sources, operators and sinks know of each other.
 */
#ifndef ETL_BATCH_H
#define ETL_BATCH_H

#include "access/htup.h"
#include "nodes/memnodes.h"

#include "core/shape.h"

/* Enough rows to hide a call's cost and to prefetch over; few enough to cache. */
#define BATCH_ROWS 256

/* A producer sends its batch once it holds this much, or a consumer might fetch as much. */
#define BATCH_BYTES (256 * 1024)

/* The struct that has a consumer, a source or the like as a member other than its first. */
#define container_of(type, member, pointer) ((type *) ((char *) (pointer) -offsetof(type, member)))

typedef struct Row
{
	Datum *values;
	bool *nulls;
	HeapTupleHeader stored; /* the same row as a heap tuple, or NULL */
	uint32 stored_length;
	const char *file; /* where it was read, or NULL; lives as long as the run */
	int64 line;
} Row;

/* At most BATCH_ROWS rows, valid only during the call that receives them. */
typedef struct Batch
{
	int nrows;
	Row *rows;
} Batch;

/*
 * An operator or a sink.  An operator holds no rows back between calls, so
 * there is nothing to flush when a source ends.
 */
typedef struct Consumer Consumer;
struct Consumer
{
	void (*consume)(Consumer *self, const Batch *batch);

	/*
	 * How many leading values it reads of a row that comes with a stored
	 * tuple.  NULL means all of them.
	 */
	int (*values_read)(Consumer *self);

	/* May it be called while the source's workers run?  NULL means yes. */
	bool (*parallel_safe)(Consumer *self);
};

typedef struct Source Source;
struct Source
{
	Shape *shape;

	/* Push some rows, and return false once there are no more. */
	bool (*pump)(Source *self, Consumer *consumer);

	/* Called once after the last pump, even an early last one; not on error. */
	void (*close)(Source *self);
};

/* Room for the rows that a source or an operator makes. */
typedef struct BatchBuffer
{
	Batch batch;
	int capacity; /* in rows; less than BATCH_ROWS when they are very wide */
	int ncolumns;
	MemoryContext memory; /* for values; reset when the batch has been sent */
	Size toasted_bytes;	  /* what its pointers into TOAST tables stand for */
} BatchBuffer;

/* Takes rows that lead nowhere, as past the step that a preview shows. */
extern Consumer discarding_consumer;

extern BatchBuffer *batch_buffer_create(int ncolumns);
extern void batch_buffer_count_toasted(BatchBuffer *buffer, Datum varlena);
extern void batch_buffer_send(BatchBuffer *buffer, Consumer *consumer);

extern int consumer_values_read(Consumer *consumer);
extern bool consumer_is_parallel_safe(Consumer *consumer);
extern char *row_as_json(const Shape *shape, const Row *row);
extern char *row_for_message(const Shape *shape, const Row *row, int first, int count);

static inline bool
batch_buffer_is_full(const BatchBuffer *buffer)
{
	return buffer->batch.nrows == buffer->capacity ||
		   buffer->memory->mem_allocated + buffer->toasted_bytes > (Size) BATCH_BYTES;
}

static inline void
row_copy_origin(Row *to, const Row *from)
{
	to->file = from->file;
	to->line = from->line;
}

#endif /* ETL_BATCH_H */
