//! A Python server's packages: the distributions in its virtual environment.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::disk::{self, entries, name};
use super::loads::Loads;
use super::{Installed, Survey};
use crate::measure::NotMeasured;
use crate::measure::startup::Server;
use crate::{pattern, text};

const STANDARD_LIBRARY: &str = "(standard library)";
const OWN_CODE: &str = "(the server's own code)";
/// Distributions whose script runs somebody else's server.
const RUNNERS: [&str; 7] =
    ["mcp", "fastmcp", "uvicorn", "gunicorn", "hypercorn", "fastapi", "fastapi-cli"];

struct Distribution {
    name: String,
    /// The server itself, or source that is installed in place.
    is_own: bool,
    files: Vec<PathBuf>,
}

pub(crate) fn survey(server: &Server, loads: Option<&Loads>) -> Survey {
    let modules = loads.map_or(&[][..], |loads| &loads.modules);
    let environment = Path::new(server.command.program()).ancestors().nth(2);
    let own_sites = environment.filter(|it| is_environment(it)).map(sites_in).unwrap_or_default();
    // `uv run --with` and system site packages lay one environment over another.
    let used: BTreeSet<_> = modules.iter().filter_map(|module| site_of(&module.file)).collect();
    let sites: BTreeSet<_> = own_sites
        .iter()
        .map(|it| &**it)
        .chain(used)
        .filter_map(|it| it.canonicalize().ok())
        .collect();
    let distributions: Vec<_> = sites.iter().flat_map(|site| distributions(site, server)).collect();
    let owners: HashMap<&Path, &Distribution> = distributions
        .iter()
        .flat_map(|it| it.files.iter().map(move |file| (&**file, it)))
        .collect();

    let (mut loaded, mut imports) = (BTreeSet::new(), BTreeMap::<String, u64>::new());
    for module in modules {
        let file = within_real_site(&module.file);
        let group = match (owners.get(&*file), site_of(&file)) {
            _ if file.as_os_str().is_empty() => STANDARD_LIBRARY.into(),
            (Some(owner), _) if owner.is_own => OWN_CODE.into(),
            (None, None) => OWN_CODE.into(),
            (owner, site) => {
                let top =
                    || file.strip_prefix(site?).ok()?.iter().next()?.to_str()?.split('.').next();
                let Some(package) = owner.map(|it| &*it.name).or_else(top) else { continue };
                if is_installers(package) {
                    continue;
                }
                loaded.insert(package.to_owned());
                package.to_owned()
            }
        };
        let total = imports.entry(group).or_default();
        *total = total.saturating_add(module.micros.unwrap_or(0));
    }
    let is_private = |site: &PathBuf| site.ancestors().take(4).any(is_environment);
    let installed = if !sites.is_empty() && sites.iter().all(is_private) {
        let counted = distributions.iter().filter(|it| !it.is_own && !is_installers(&it.name));
        let contents = sites.iter().flat_map(|site| entries(site));
        Ok(Installed {
            names: counted.map(|it| it.name.clone()).collect(),
            bytes: disk::bytes(contents.filter(|path| !is_installers(&name(path)))),
        })
    } else {
        Err(NotMeasured::GlobalPython)
    };
    Survey { installed, loaded: Ok(loaded), imports: imports.into_iter().collect() }
}

/// What pip, setuptools and virtualenv leave in an environment, whatever it is for.
fn is_installers(name: &str) -> bool {
    pattern!(
        r"^(?:(?:pip|setuptools)(?:-[0-9].*)?|pkg_resources|_distutils_hack|distutils-precedence\.pth|_virtualenv(?:\..*)?)$"
    )
    .is_match(name)
}

fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

fn sites_in(environment: &Path) -> Vec<PathBuf> {
    let libraries = entries(&environment.join("lib")).chain([environment.join("Lib")]);
    libraries.map(|library| library.join("site-packages")).filter(|site| site.is_dir()).collect()
}

fn site_of(file: &Path) -> Option<&Path> {
    file.ancestors().find(|it| it.ends_with("site-packages") || it.ends_with("dist-packages"))
}

/// Follows links as far as the site only, since uv can link each file in it to its cache.
fn within_real_site(file: &Path) -> PathBuf {
    let real = |site: &Path| Some(site.canonicalize().ok()?.join(file.strip_prefix(site).ok()?));
    site_of(file).and_then(real).unwrap_or_else(|| file.into())
}

fn distributions(site: &Path, server: &Server) -> Vec<Distribution> {
    let script = server.script();
    let module = server.command.words.iter().skip_while(|word| *word != "-m").nth(1);
    let module = module.filter(|_| script.is_none()).map(|it| site.join(it.replace('.', "/")));
    let is_entry = |file: &PathBuf| match (&script, &module) {
        (Some(script), _) => {
            file.file_name() == script.file_name()
                && file.canonicalize().is_ok_and(|it| it == *script)
        }
        (_, Some(module)) => {
            *file == module.join("__main__.py") || *file == module.with_extension("py")
        }
        _ => false,
    };
    let describe = |folder: PathBuf| {
        let folder_name = name(&folder);
        let name =
            pattern!(r"^([^-]+).*\.(?:dist|egg)-info$").captures(&folder_name)?[1].to_lowercase();
        let name = name.replace(['_', '.'], "-");
        let read = |file: &str| {
            let path = Some(folder.join(file)).filter(|path| path.is_file());
            path.and_then(|path| text::read_file(&path).ok()).unwrap_or_default()
        };
        let files: Vec<_> = recorded(&read("RECORD")).map(|file| site.join(file)).collect();
        let is_editable = pattern!(r#""editable": *true"#).is_match(&read("direct_url.json"));
        let is_own = is_editable || (!RUNNERS.contains(&&*name) && files.iter().any(is_entry));
        Some(Distribution { name, is_own, files })
    };
    entries(site).filter_map(describe).collect()
}

/// The paths in a `RECORD`, whose lines end with a digest and a size.
fn recorded(record: &str) -> impl Iterator<Item = &str> {
    record.lines().filter_map(|line| Some(line.rsplitn(3, ',').nth(2)?.trim_matches('"')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_gives_its_paths() {
        let record = "a/b.py,sha256=x,12\r\n\"a/c,d.py\",sha256=y,3\r\na-1.dist-info/RECORD,,\r\n";
        assert_eq!(
            Vec::from_iter(recorded(record)),
            ["a/b.py", "a/c,d.py", "a-1.dist-info/RECORD"]
        );
    }

    #[test]
    fn only_the_installers_themselves_are_left_out() {
        assert!(["pip", "pip-23.2.dist-info", "_virtualenv.py"].into_iter().all(is_installers));
        assert!(!["pip-audit", "pipx", "setuptools-scm"].into_iter().any(is_installers));
    }
}
