/* Copying one entry of a tree, from any thread. What fails returns -1 and sets errno. */
#pragma once

#include <pthread.h>

#include "jar/host/tree/tree.h"

/* The threads share a stack of folders that exist in the copy but are still empty. */
struct copier {
	struct tree *tree;
	bool remember;
	uint64_t deadline;
	int from, to; /* the two tops */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct strv folders;
	unsigned int busy;
	void *linked; /* a tsearch() tree of struct linked_file */
	struct error *error;
};

/* One name in a folder. */
struct node {
	int from, to;
	const char *from_name, *to_name;
	const char *path;
};

/* Sockets and devices are left out. @type is a DT_ value. */
int copier_copy_entry(struct copier *copier, const struct node *entry, unsigned char type);

/* tmpfs takes files only from a user whom the jar has mapped. Each thread has its own fsuid. */
void copier_write_as_jar(const struct copier *copier, bool as_jar);

/* Gives @fd the times of @st, and @mode unless that is 0. */
int copier_set_mode_and_times(int fd, mode_t mode, const struct stat *st);

/*
 * Notes the host's @source, the content of @from unless that is -1, and how the copy, @name in
 * @dir, looks now.
 */
int copier_remember(struct copier *copier, const char *path, int from, const struct stat *source,
		    int dir, const char *name);
