(** What it means for a PAC-Bayes bound to be valid.

    This is Definition 1 of Picard-Weibel, Clerico, Moscoviz and Guedj (2025, arXiv:2503.08231), for a bound
    of their class B(D, b) (Definition 2), with n i.i.d. examples. Every law here has finite support, of any
    size. Nothing is claimed for continuous data, or for a Gaussian prior or posterior. *)

From Coq Require Import Reals List Rlogic.
Open Scope R_scope.

(** A whole number may stand where a real number is expected. *)
Coercion INR : nat >-> R.

(** A law is a finite list of weights and points. A point may be repeated, and its weights then add up. *)
Definition law (A : Type) : Type := list (R * A).

Fixpoint mean {A} (mu : law A) (f : A -> R) : R :=
  match mu with nil => 0 | (w, a) :: rest => w * f a + mean rest f end.

Definition is_probability {A} (mu : law A) : Prop :=
  (forall w a, In (w, a) mu -> 0 <= w) /\ mean mu (fun _ => 1) = 1.

(** The mean of f over n independent draws from mu. *)
Fixpoint iid_mean {A} (mu : law A) (n : nat) (f : list A -> R) : R :=
  match n with O => f nil | S m => mean mu (fun a => iid_mean mu m (fun rest => f (a :: rest))) end.

(** A learning problem. The prior is part of it, so it cannot depend on the sample. *)
Record problem : Type := {
  example : Type;
  predictor : Type;
  data : law example;
  prior : law predictor;
  loss : predictor -> example -> R;
  data_is_probability : is_probability data;
  prior_is_probability : is_probability prior;
  loss_is_nonnegative : forall h z, 0 <= loss h z }.

Definition loss_at_most (max_loss : R) (P : problem) : Prop := forall h z, loss P h z <= max_loss.

(** A posterior is given by its density against the prior, so it is absolutely continuous. For any other,
    Definition 2 makes the bound infinite. *)
Record posterior (P : problem) : Type := {
  density : predictor P -> R;
  density_is_nonnegative : forall h, 0 <= density h;
  density_has_mean_one : mean (prior P) density = 1 }.
Arguments density {P}.

Definition posterior_mean {P} (rho : posterior P) (f : predictor P -> R) : R :=
  mean (prior P) (fun h => density rho h * f h).

Definition average {A} (sample : list A) (f : A -> R) : R :=
  fold_right (fun a total => f a + total) 0 sample / length sample.

Definition true_risk {P} (rho : posterior P) : R := posterior_mean rho (fun h => mean (data P) (loss P h)).

Definition empirical_risk {P} (rho : posterior P) (sample : list (example P)) : R :=
  posterior_mean rho (fun h => average sample (loss P h)).

(** D has the value v at t. Its formula is used for t > 0 alone: D(0) is the limit from above. *)
Definition has_value (D : R -> R) (t v : R) : Prop :=
  0 < t /\ D t = v \/
  t = 0 /\ forall eps, 0 < eps -> exists eta, 0 < eta /\ forall s, 0 < s < eta -> Rabs (D s - v) < eps.

(** d is the prior mean of D(density). If D(0) is infinite, only positive densities have a divergence. *)
Definition has_divergence {P} (rho : posterior P) (D : R -> R) (d : R) : Prop :=
  exists v, (forall h, has_value D (density rho h) (v h)) /\ d = mean (prior P) v.

(** Some posterior of some problem has the divergence d. The terms of b must be defined for such a d. *)
Definition is_attained (D : R -> R) (d : R) : Prop := exists P (rho : posterior P), has_divergence rho D d.

(** On this sample, every posterior of finite divergence has a true risk of at most b(its empirical risk, its
    divergence). So the posterior may depend on the sample. *)
Definition holds (D : R -> R) (b : R -> R -> R) (P : problem) (sample : list (example P)) : Prop :=
  forall (rho : posterior P) d, has_divergence rho D d -> true_risk rho <= b (empirical_risk rho sample) d.

(** 1 if the statement is true, and 0 if it is false. [sig_not_dec], a standard axiom, decides which. *)
Definition indicator (statement : Prop) : R := if sig_not_dec statement then 1 else 0.

(** The event fails with probability at most delta, over a sample of n examples. *)
Definition with_confidence (P : problem) (n : nat) (delta : R) (event : list (example P) -> Prop) : Prop :=
  iid_mean (data P) n (fun sample => indicator (~ event sample)) <= delta.

(** A bound is valid if its event has that confidence in every problem that meets the assumption on the loss.
    The event is [holds D b], or says that this holds at every value of the uniform parameters. *)
Definition valid (assumption : problem -> Prop) (n : nat) (delta : R)
    (event : forall P, list (example P) -> Prop) : Prop :=
  forall P, assumption P -> with_confidence P n delta (event P).
