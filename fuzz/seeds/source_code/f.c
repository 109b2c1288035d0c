#if A
int f(int *p, int n) {
#pragma omp parallel for reduction(+:n)
  for (int i = 0; i < n; i++) { pthread_mutex_lock(&m); n += p[i] ? 1 : -2.0; pthread_mutex_unlock(&m); }
  return !n;
}
#endif
