/*
 * slab.h
 *		Zeroed memory for many cells that all die with their context.
 */
#ifndef ETL_SLAB_H
#define ETL_SLAB_H

/* Start with a zeroed struct, and again whenever the context has been reset. */
typedef struct Slab
{
	char *start;
	Size left;
} Slab;

extern char *slab_allocate(Slab *slab, Size size, MemoryContext memory);

#endif /* ETL_SLAB_H */
