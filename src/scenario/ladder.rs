//! The OAuth ladder: repeats one request that the server protects, with each rung's token in turn.

mod requests;

use std::collections::BTreeMap;

use url::Url;

use self::requests::{candidates, has_untried_tools, is_repeatable};
use crate::auth::Token;
use crate::caller::Caller;
use crate::client::Profile;
use crate::protocol::{ListKind, Revision, json};
use crate::record::auth::{AuthRecord, Rung, Source, Unproven, is_served};
use crate::record::probes::AUTHORIZATION;
use crate::record::{Exchange, Head, Probe, ProbeSet, Record, Request, Transcript};
use crate::transport::http::Credentials;

const GARBAGE: &str = "mcpbench-is-not-a-token";

pub(super) async fn run(caller: Caller<'_>, rungs: &[Rung], record: &mut Record) {
    let authority = caller.authority;
    let was_challenged = authority.state.lock().await.keyring.is_some();
    let may_be_protected =
        was_challenged || authority.header_token.is_some() || authority.settings.has_source();
    let requests = candidates(record, authority.has_own_header());
    if rungs.is_empty() || !may_be_protected || (requests.is_empty() && !was_challenged) {
        return;
    }
    let mut ladder = Ladder { caller, earlier: record, transcripts: Vec::new() };
    let auth = ladder.run(&requests, rungs, was_challenged).await;
    // The refusals are kept with everything else, since they may leak.
    record.transcripts.extend(ladder.transcripts);
    record.auth = auth;
}

struct Ladder<'a> {
    caller: Caller<'a>,
    earlier: &'a Record,
    transcripts: Vec<Transcript>,
}

/// Where a server looks at tokens.
struct Barrier<'a> {
    /// The first request that is refused without a token, and those after it.
    guarded: &'a [&'a Exchange],
    /// An open request that is refused with a made-up token, and that refusal.
    checked: Option<(&'a Exchange, Exchange)>,
}

impl Ladder<'_> {
    /// `None` if the server turns out to be open, and the user never said otherwise.
    async fn run(
        &mut self,
        requests: &[&Exchange],
        wanted: &[Rung],
        was_challenged: bool,
    ) -> Option<AuthRecord> {
        let (settings, url) = (&self.caller.authority.settings, self.caller.url().await.ok()?);
        let bare = self.first_refusal(requests, None).await;
        let refusal = bare.as_ref().ok().filter(|(_, answer)| !is_served(answer));
        let (open, guarded) = requests.split_at(refusal.map_or(requests.len(), |(at, _)| *at));
        let mut barrier = Barrier { guarded, checked: None };
        if bare.is_ok() && guarded.first().is_none_or(|it| !is_repeatable(self.earlier, it)) {
            let refusal = self.first_refusal(open, Some(GARBAGE)).await.ok();
            // A verifier that throws has looked at the token too.
            let refusal =
                refusal.filter(|(_, it)| matches!(it.status(), Some(400 | 401 | 403 | 500)));
            barrier.checked = refusal.map(|(at, answer)| (open[at], answer));
        }
        let refusal = refusal.map(|(_, it)| it).or(barrier.checked.as_ref().map(|(_, it)| it));
        let head = refusal.and_then(Exchange::head);
        if !was_challenged && !settings.has_source() && !head.is_some_and(Head::is_denied) {
            return None;
        }
        let challenge = head.and_then(Head::www_authenticate);
        self.caller
            .authority
            .discover(&mut *self.caller.authority.state.lock().await, &url, challenge.as_deref())
            .await;
        if refusal.is_some() {
            self.caller.authority.prepare(&url).await;
        }
        let mut record = self.begin_record(&url).await?;
        let mut bare = bare.map(|(_, answer)| answer);
        if bare.as_ref().is_ok_and(is_served)
            && (was_challenged || self.may_guard_more(open, &barrier, &record).await)
        {
            bare = Err(Unproven::NothingProtected);
        }
        record.rungs.insert(Rung::NoToken, bare);

        // These two go first, since they decide whether the others could prove anything.
        let rest = Rung::ALL.into_iter().filter(|rung| wanted.contains(rung));
        for rung in [Rung::Valid, Rung::Garbage].into_iter().chain(rest) {
            if !record.rungs.contains_key(&rung) {
                let outcome = self.try_rung(rung, &barrier, &record).await;
                record.rungs.insert(rung, outcome);
            }
        }
        Some(record)
    }

    /// Whether a server that served all of `open` without a token shows that it keeps something back.
    async fn may_guard_more(
        &mut self,
        open: &[&Exchange],
        barrier: &Barrier<'_>,
        record: &AuthRecord,
    ) -> bool {
        if barrier.checked.is_none() {
            return record.discovery.shows_oauth() && open.iter().all(|it| !it.is_call());
        }
        !self.caller.authority.settings.has_source()
            || record.has_untried_tools
            || self.lists_more_with_token(open).await
    }

    async fn lists_more_with_token(&mut self, open: &[&Exchange]) -> bool {
        let Some(list) = open.iter().find(|it| it.method() == ListKind::Tools.method()) else {
            return false;
        };
        let count = |page: &Exchange| page.result().map(|it| json::items(&it["tools"]).len());
        let again = self.repeat(list.revision, Request::clone(&list.request)).await;
        again.is_ok_and(|again| count(&again) > count(list))
    }

    async fn begin_record(&self, url: &Url) -> Option<AuthRecord> {
        let state = self.caller.authority.state.lock().await;
        let keyring = state.keyring.as_ref()?;
        let held = keyring.held(url);
        Some(AuthRecord {
            discovery: keyring.discovery.clone(),
            rungs: BTreeMap::new(),
            has_untried_tools: has_untried_tools(self.earlier),
            source: match held {
                Some(token) if token.is_supplied => Source::User,
                Some(_) => Source::Issuer,
                None if self.caller.authority.has_own_header() => Source::Header,
                None => Source::Nowhere,
            },
            audience: keyring.audience(url),
            scopes: keyring.scopes(),
            given_audience: self
                .caller
                .authority
                .settings
                .audience
                .as_ref()
                .map(|_| keyring.audience(&keyring.discovery.server)),
            builtin_issuer: self.caller.authority.issuer.as_ref().map(|issuer| issuer.url().into()),
            login: Default::default(),
            backend: self.caller.backend().and_then(|it| it.passthrough()),
        })
    }

    /// Asked anew for each rung: a token may have expired, and a server that died has a new port.
    async fn good_token(&self) -> Result<(Url, Token), Unproven> {
        let url = self.caller.url().await?;
        self.caller.authority.prepare(&url).await;
        let state = self.caller.authority.state.lock().await;
        let held = state.keyring.as_ref().and_then(|keyring| keyring.held(&url));
        match (held.or(self.caller.authority.header_token.as_ref()), &state.failure) {
            (Some(token), _) => Ok((url, token.clone())),
            (None, Some(_)) => Err(Unproven::NoGoodToken),
            (None, None) => Err(Unproven::NeedsGoodToken),
        }
    }

    async fn try_rung(
        &mut self,
        rung: Rung,
        barrier: &Barrier<'_>,
        record: &AuthRecord,
    ) -> Result<Exchange, Unproven> {
        let needs_guard = rung.has_no_bearer() || rung == Rung::MissingScope;
        let requests = match (&barrier.checked, barrier.guarded) {
            (Some((_, refusal)), _) if rung == Rung::Garbage => return Ok(refusal.clone()),
            (Some((open, _)), _) if !needs_guard => std::slice::from_ref(open),
            (_, []) => {
                let reason = record.rungs[&Rung::NoToken].as_ref().err();
                return Err(reason.cloned().unwrap_or(Unproven::ServesAnyone));
            }
            (_, guarded) => guarded,
        };
        let model = requests[0];
        let token = match rung {
            Rung::Valid if !is_repeatable(self.earlier, model) => {
                return self.good_token().await.map(|_| model.clone());
            }
            Rung::AudienceList if !is_repeatable(self.earlier, model) => {
                return Err(Unproven::NotRepeatable);
            }
            Rung::Garbage => GARBAGE.into(),
            Rung::EmptyToken => String::new(),
            Rung::Valid => self.good_token().await?.1.value,
            Rung::SessionWithoutToken => {
                self.good_token().await?;
                return self.use_session(model).await;
            }
            Rung::QueryToken => {
                let mut request = bearing(&model.request, None);
                request.http.query.push(("access_token".into(), self.good_token().await?.1.value));
                return self.repeat(model.revision, request).await;
            }
            _ => self.bad_token(rung, record).await?.value,
        };
        // A key of the server's own may be checked only by the backend that a tool passes it to.
        let goes_on =
            rung == Rung::MissingScope || (rung == Rung::Garbage && record.is_own_scheme());
        let requests = if goes_on { requests } else { &requests[..1] };
        let (_, answer) = self.first_refusal(requests, Some(&token)).await?;
        // Scopes that no challenge named may each belong to a tool.
        if rung == Rung::MissingScope
            && is_served(&answer)
            && record.discovery.challenged_scopes().is_empty()
        {
            let tried = requests.iter().filter(|model| model.method() == "tools/call");
            let tried = Vec::from_iter(tried.map(|model| model.subject()));
            let tools = self.earlier.listing(ListKind::Tools).map(|it| it.identities());
            if tried.is_empty() {
                return Err(Unproven::NoScopeToTry);
            } else if tools.is_none_or(|all| all.iter().any(|tool| !tried.contains(tool))) {
                return Err(Unproven::MayNeedNoScope);
            }
        }
        Ok(answer)
    }

    async fn bad_token(&self, rung: Rung, record: &AuthRecord) -> Result<Token, Unproven> {
        let (url, good) = self.good_token().await?;
        if record.served(Rung::Garbage) == Some(true) {
            return Err(Unproven::TakesAnyToken);
        }
        let mut state = self.caller.authority.state.lock().await;
        let keyring = state.keyring.as_mut().ok_or(Unproven::NoChallenge)?;
        let token = keyring.bad_token(rung, &url, &good).await;
        token.map_err(|cause| Unproven::NoSuchToken(cause.to_string()))
    }

    /// The first of `requests` that is refused with `token`, else the last.
    async fn first_refusal(
        &mut self,
        requests: &[&Exchange],
        token: Option<&str>,
    ) -> Result<(usize, Exchange), Unproven> {
        for (index, model) in requests.iter().enumerate() {
            let answer = self.send_with_token(model, token).await?;
            if !is_served(&answer) || index + 1 == requests.len() {
                return Ok((index, answer));
            }
        }
        Err(Unproven::NoRequest)
    }

    /// Repeats `request` on a new connection. It carries the good token unless it says otherwise.
    async fn repeat(&mut self, revision: Revision, request: Request) -> Result<Exchange, Unproven> {
        let mut session = self.caller.dial(Profile::default(), revision).await?;
        session.scenario = ProbeSet::Ladder.id();
        let needs_session = !revision.is_modern() && request.method != "initialize";
        let opened = if needs_session { session.open(None).await } else { Ok(()) };
        let request = Request { probe: AUTHORIZATION, id: None, patience: None, ..request };
        let answer = match opened {
            Ok(()) => session.try_send(request).await.map_err(Unproven::LeftOut),
            Err(opening) => Err(Unproven::Unanswered(opening)),
        };
        // What a server does with a bad token says nothing of its protocol.
        session.set_established(false);
        self.transcripts.extend(session.finish().await.transcripts);
        answer
    }

    async fn send_with_token(
        &mut self,
        model: &Exchange,
        token: Option<&str>,
    ) -> Result<Exchange, Unproven> {
        self.repeat(model.revision, bearing(&model.request, token)).await
    }

    /// Opens a session with the good token, and goes on without it.
    async fn use_session(&mut self, model: &Exchange) -> Result<Exchange, Unproven> {
        let mut openings = self.earlier.transcripts.iter().filter_map(Transcript::opening);
        let opening = openings.find(|x| x.result().is_some() && x.session_id().is_some());
        let revision = opening.ok_or(Unproven::NoSession)?.revision;
        let list = self.earlier.exchanges().find(|x| x.probe() == Probe::LIST && is_served(x));
        let later = Request::bare(AUTHORIZATION, list.map_or("ping", Exchange::method));
        let request = if model.probe() == Probe::OPENING { &later } else { &*model.request };
        self.repeat(revision, bearing(request, None)).await
    }
}

fn bearing(request: &Request, token: Option<&str>) -> Request {
    let request = request.clone();
    match token {
        Some(token) => request.header("authorization", format!("Bearer {token}").trim_end()),
        None => request.without_header("authorization"),
    }
}
