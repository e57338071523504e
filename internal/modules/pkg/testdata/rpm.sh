# An rpm whose database is $ROOT/installed. That, and a package file, has lines of
# name|arch|epoch:version-release|provides.
file=$ROOT/installed
case "$*" in *--package*) for file; do :; done ;; esac
sed 's/|[^|]*$/|installed&/' "$file"
