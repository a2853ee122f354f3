// The types that a bound function may take and return.
KJ_CONVERTS(void)
KJ_CONVERTS(bool)
KJ_CONVERTS(int)
KJ_CONVERTS(unsigned)
KJ_CONVERTS(long)
KJ_CONVERTS(unsigned long)
KJ_CONVERTS(long long)
KJ_CONVERTS(float)
KJ_CONVERTS(double)
KJ_CONVERTS(Tensor)
KJ_CONVERTS(IntArrayRef)
KJ_CONVERTS(optional<Tensor>)
KJ_CONVERTS(optional<long>)
KJ_CONVERTS(optional<double>)
#ifdef KJ_VECTOR
KJ_CONVERTS(std::vector<int>)
KJ_CONVERTS(std::vector<long>)
KJ_CONVERTS(std::vector<float>)
KJ_CONVERTS(std::vector<double>)
KJ_CONVERTS(std::vector<Tensor>)
#endif
#ifdef KJ_TUPLE
KJ_CONVERTS(std::tuple<int, int>)
KJ_CONVERTS(std::tuple<int, int, int>)
KJ_CONVERTS(std::tuple<Tensor, Tensor>)
KJ_CONVERTS(std::tuple<Tensor, Tensor, Tensor>)
#endif
#ifdef KJ_STRING
KJ_CONVERTS(std::string)
#endif
