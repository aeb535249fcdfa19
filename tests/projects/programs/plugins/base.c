/* Both plugins need this library, and so share its variable. */
int uses;
