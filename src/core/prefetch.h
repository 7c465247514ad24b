/*
 * prefetch.h
 *		Fetching what a batch will need, so that its cache misses overlap.
 */
#ifndef ETL_PREFETCH_H
#define ETL_PREFETCH_H

/* The server's own figure is an upper bound, meant for padding. */
#define CACHE_LINE_BYTES 64

/*
 * Into the second-level cache only.  The first level tracks far fewer misses
 * than a batch has rows, and some processors drop the requests beyond those.
 */
static pg_attribute_always_inline void
prefetch(const void *address)
{
	__builtin_prefetch(address, 0, 2);
}

#endif /* ETL_PREFETCH_H */
